#include "formats/builtin_model.h"

/* The assembler takes the file as it is, which is far quicker than compiling it as an array. */
__asm__(".pushsection .rodata\n"
        ".globl hm_builtin_model\n"
        ".hidden hm_builtin_model\n"
        "hm_builtin_model:\n"
        ".incbin \"" HM_BUILTIN_MODEL "\"\n"
        ".byte 0\n"
        ".popsection\n");
