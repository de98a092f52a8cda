/* The numbers and names of classes. */
#ifndef HAMLET_LEARN_CLASSES_H
#define HAMLET_LEARN_CLASSES_H

#include <stdint.h>

#include "kernels/model.h"

/* The classes of all the labels of one run. Start from zeroes. */
typedef struct hm_classes {
    char *names[HM_MAX_CLASSES]; /* NULL where the labels give a class only a number */
    bool closed;                 /* a name that is not here is an error, not a new class */
} hm_classes;

/* The class's own name, or else "other", "settlement", "class 2" and so on. The text is good until
 * the thread's next few calls of CPLSPrintf(). */
const char *hm_class_name(const hm_classes *classes, int number);
void hm_classes_free(hm_classes *classes);

/* Sets and closes the classes from "other,settlement". Names joined by + are one class. */
bool hm_classes_parse(hm_classes *classes, const char *list, hm_error *error);

/* The class that a label means, by number or by name in any case; -1 if there is none. */
int hm_classes_find(const hm_classes *classes, const char *label);

/* Makes sure that each label of a string list has a class. A word for settlement, such as "urban",
 * gets 1, and the rest get the free numbers in alphabetical order. */
bool hm_classes_add(hm_classes *classes, char **labels, hm_error *error);

/* For training: fails, saying which, if no class or only one has any cells. */
bool hm_check_class_counts(const int64_t cells[HM_MAX_CLASSES], const hm_classes *classes,
                           hm_error *error);

#endif
