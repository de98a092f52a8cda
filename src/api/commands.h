/* The table of commands. */
#ifndef HAMLET_API_COMMANDS_H
#define HAMLET_API_COMMANDS_H

#include "api/command.h"

/* In the order of the help. It ends with NULL. */
extern const hm_command *const hm_commands[];

/* Names ignore case. */
const hm_command *hm_find_command(const char *name, hm_error *error);

#endif
