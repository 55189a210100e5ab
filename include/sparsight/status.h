/* How every function reports failure. The library never prints, exits or aborts. */
#ifndef SPARSIGHT_STATUS_H
#define SPARSIGHT_STATUS_H

#define SPS_VERSION "0.1.0"
#define SPS_API __attribute__((visibility("default")))

/* clang-format off */
#ifdef __cplusplus
#define SPS_BEGIN_DECLS extern "C" {
#define SPS_END_DECLS }
#else
#define SPS_BEGIN_DECLS
#define SPS_END_DECLS
#endif
/* clang-format on */

typedef enum {
    SPS_OK = 0,
    SPS_INVALID,     /* an argument or a file's content is wrong */
    SPS_UNSUPPORTED, /* valid, but not implemented or past a stated limit */
    SPS_IO_ERROR,
    SPS_NO_MEMORY,
    SPS_WRONG_TYPE, /* such as floats where indices are needed */
} sps_status;

/* Filled on failure with the place, what was found and what was expected. May be passed as NULL. */
typedef struct {
    char message[768];
} sps_error;

#endif
