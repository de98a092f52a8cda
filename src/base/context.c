#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local hm_context *current;

hm_context *hm_current_context(void)
{
    return current;
}

hm_context *hm_set_context(hm_context *context)
{
    hm_context *before = current;
    current = context;
    return before;
}

void hm_warn_caller(const char *format, ...)
{
    char text[HM_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (current)
        current->warn(current, text);
}

bool hm_cancelled(void)
{
    return current && current->cancelled(current);
}

bool hm_keep_going(hm_error *error)
{
    return !hm_cancelled() || hm_fail_cancelled(error);
}

static int only_cancel(double done, const char *message, void *argument)
{
    (void)done, (void)message, (void)argument;
    return !hm_cancelled();
}

const hm_progress hm_only_cancel = {only_cancel, NULL};
