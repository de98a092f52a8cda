/* The numbers and names of classes, and the class that a label means. A label is the text of a
 * feature's field, or a raster's code or the name that it gives that code. */
#ifndef HAMLET_LEARN_CLASSES_H
#define HAMLET_LEARN_CLASSES_H

#include <stdint.h>

#include "kernels/model.h"

/* The classes of all the labels of one run. Start from zeroes. */
typedef struct hm_classes {
    char *names[HM_MAX_CLASSES]; /* NULL where the labels give a class only a number */
    enum {
        HM_CLASSES_OF_LABELS, /* a new name is a new class */
        HM_CLASSES_OF_LIST,   /* from --classes */
        HM_CLASSES_OF_MAP     /* a map's or a model's */
    } origin;
    bool names_are_not_kept; /* so they may be in any encoding */
    bool by_name;            /* some label was a name, not a number */
    int rest;                /* the class that was added for "other", if the map has none; else 0 */
} hm_classes;

/* The class's own name, or else "other", "settlement", "class 2" and so on. The text is good until
 * the thread's next few calls of CPLSPrintf(). */
const char *hm_class_name(const hm_classes *classes, int number);
void hm_classes_free(hm_classes *classes);

/* One more than the highest class that has a name. */
int hm_classes_count(const hm_classes *classes);
int hm_classes_settlement(const hm_classes *classes);

/* Sets the classes from "other,settlement" or "10,50". Labels joined by + are one class. */
bool hm_classes_parse(hm_classes *classes, const char *list, hm_error *error);

/* Whether two labels are the same number, or the same text but for case, in any script. */
bool hm_same_label(const char *a, const char *b);

/* Whether a label is the same as a name, or as one of those that it joins by +. */
bool hm_label_is_among(const char *label, const char *joined);

/* The class of that name, or -1. */
int hm_classes_find_name(const hm_classes *classes, const char *label);

/* The same for a name or any of those that it joins by +. */
int hm_classes_find_part(const hm_classes *classes, const char *joined);

/* Whether a label is empty, or is a word such as "unsure" that names no class. */
bool hm_label_says_nothing(const hm_classes *classes, const char *label);

/* The class that a label means: by name, else by number, else by what the word says. HM_NO_CLASS
 * for an unlisted 255 or if it says nothing, and -1 if it means none. */
int hm_classes_find(const hm_classes *classes, const char *label);

/* Fails, naming the cure, unless each of one file's labels means a class. */
bool hm_classes_check(const hm_classes *classes, char **labels, hm_error *error);

/* Gives the names among `labels` classes, if the classes are the labels' to choose. Words for
 * settlement share class 1, words for "other" share 0, and the rest get the free numbers in order.
 * It fails if it cannot tell which is settlement, unless other labels say so by number. */
bool hm_classes_add(hm_classes *classes, char **labels, bool has_numbers, hm_error *error);

/* For training: fails, saying why, unless settlement and another class have cells. */
bool hm_check_class_counts(const int64_t cells[HM_MAX_CLASSES], const hm_classes *classes,
                           hm_error *error);

#endif
