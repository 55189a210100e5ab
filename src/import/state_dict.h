/* Finding the tensors in what torch.save pickled. */
#ifndef SPS_IMPORT_STATE_DICT_H
#define SPS_IMPORT_STATE_DICT_H

#include "import/pickle.h"
#include "ops/weights.h"

/* A block of elements that is stored outside the pickle. */
typedef struct {
    char key[64];
    sps_dtype dtype; /* SPS_DTYPE_COUNT for a type that no weight has */
    size_t element_size;
} sps_storage;

/* False if the persistent object is no storage. */
bool sps_storage_of(const sps_py *persistent, sps_storage *storage);

typedef sps_status sps_storage_loader(void *context, const sps_storage *storage, sps_bytes *bytes, sps_error *err);

/* Adds a view for each tensor of the state dict, which is the root or stands under one of the usual keys. */
sps_status sps_read_state_dict(const sps_py *root, sps_storage_loader *load, void *context, sps_weights *weights,
                               sps_error *err);

#endif
