/* This process: its memory, its environment, and the signals that stop it. */
#ifndef HAMLET_BASE_PROCESS_H
#define HAMLET_BASE_PROCESS_H

#include "base/error.h"

HM_BEGIN_C

int hm_process_id(void);

/* The running program, as it was named. */
const char *hm_program_name(void);

/* Sets an environment variable, or with NULL removes it. */
void hm_set_variable(const char *name, const char *value);

/* What a shell command prints, for free(); NULL if it cannot be run. */
char *hm_ask_shell(const char *command, bool *succeeded);

/* `size` is a multiple of `alignment`. NULL if there is no room. */
void *hm_allocate_aligned(size_t alignment, size_t size);
void hm_free_aligned(void *memory);

/* Gives the system back what has been freed, where the allocator would keep it for each thread. */
void hm_trim_memory(void);

/* Large pages, which a forked child does not get, for a GPU to pin. NULL if there is no room. */
void *hm_map_pages(size_t size);
void hm_unmap_pages(void *memory, size_t size);

/* The rest is for a program, never for a library. */

bool hm_output_is_terminal(void);

/* Catches Ctrl-C and its like. A second after one, `enforce` runs on a thread of its own. */
void hm_catch_stops(void (*enforce)(void));

/* The number of the signal that was caught, or 0; and whether it tells of a closed pipe. */
int hm_stop_signal(void);
bool hm_stopped_by_pipe(void);

HM_END_C
#endif
