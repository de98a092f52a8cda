#ifndef HAMLET_FORMATS_BUILTIN_MODEL_H
#define HAMLET_FORMATS_BUILTIN_MODEL_H

/* The text of models/builtin.json. */
extern const char hm_builtin_model[] __attribute__((visibility("hidden")));

#endif
