// Chooses the kernels that suit this processor.
#ifndef NNLUA_TENSOR_ISA_H
#define NNLUA_TENSOR_ISA_H

#include "kernels/kernels.h"

typedef struct {
    const Kernels *kernels[2]; // by Dtype
} Isa;

enum { MOST_ISAS = 3 };

// Lists the instruction sets that can run here, the fastest first, and counts them.
size_t isa_list(Isa available[MOST_ISAS]);

#endif
