/* Choosing an instruction set at run time. */
#ifndef SPS_KERNELS_DISPATCH_H
#define SPS_KERNELS_DISPATCH_H

#include "base/error.h"
#include "kernels/narrow.h"

typedef struct {
    const char *name;
    const sps_kernels *floats;
    const sps_narrow_kernels *narrow[SPS_FORMATS]; /* NULL for a format that would be no faster than floats */
} sps_isa;

/* The name of the plain C twins of every format. They are chosen only by name. */
#define SPS_REFERENCE_ISA "reference"

/* Those that this processor can run: the reference, then from the slowest on, then NULL. */
const sps_isa *sps_isa_available(int index);
/* The fastest, or the fastest up to `cap` (NULL: the variable SPARSIGHT_ISA). */
sps_status sps_isa_choose(const char *cap, const sps_isa **isa, sps_error *err);

#endif
