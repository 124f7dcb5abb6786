// Opening a card, taking turns on it, and keeping its first failure.
#include "base/module.h"
#include "kernels/cuda/learning/learning.cuh"
#include "kernels/cuda/sampling/sampling.cuh"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAST_CAPABILITY = 8, FIRST_DEVICE = 0 };

static thread_local Card *in_hand;

Card *card_in_hand(void) {
    return in_hand;
}

bool card_fail(const char *format, ...) {
    Error *failure = &in_hand->failure;
    if (failure->status != STATUS_OK)
        return false;
    failure->status = STATUS_CANNOT_COMPUTE;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    return false;
}

bool card_check(cudaError_t status, const char *call) {
    return status == cudaSuccess ||
           card_fail("the GPU failed in %s: %s", call, cudaGetErrorString(status));
}

bool card_check(cublasStatus_t status, const char *call) {
    return status == CUBLAS_STATUS_SUCCESS ||
           card_fail("the GPU failed in %s: %s", call, cublasGetStatusString(status));
}

cublasHandle_t card_blas(void) {
    if (!in_hand->blas && CHECKED(cublasCreate, &in_hand->blas))
        (void)CHECKED(cublasSetStream, in_hand->blas, in_hand->stream);
    return in_hand->blas;
}

// Each thread has a current device, which every CUDA runtime in the process shares. The caller's
// may be another, as after torch.cuda.set_device(1), and a stream works only on its own.
static void take_device(Card *card) {
    if (cudaGetDevice(&card->callers_device) != cudaSuccess)
        card->callers_device = FIRST_DEVICE;
    card_check(cudaSetDevice(FIRST_DEVICE), "cudaSetDevice");
}

static void return_device(Card *card) {
    if (card->callers_device != FIRST_DEVICE)
        card_check(cudaSetDevice(card->callers_device), "cudaSetDevice");
    card->callers_device = FIRST_DEVICE;
}

// The runtime remembers a thread's last error, which must not be blamed on a later launch.
static void enter(Card *card) {
    pthread_mutex_lock(&card->turn);
    in_hand = card;
    if (card->depth++ == 0)
        take_device(card);
    (void)cudaGetLastError();
}

static bool leave(Card *card, Error *error) {
    card_wait();
    if (--card->depth == 0)
        return_device(card);
    const bool works = card_works();
    if (!works && error)
        *error = card->failure;
    pthread_mutex_unlock(&card->turn);
    return works;
}

static bool find_card(Card *card) {
    int count = 0, driver = 0;
    if (!CHECKED(cudaDriverGetVersion, &driver))
        return false;
    if (driver == 0)
        return card_fail("no NVIDIA driver is installed");
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver)
        return card_fail("the NVIDIA driver is for CUDA %d.%d, and this build needs %d",
                         driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (status == cudaErrorNoDevice)
        return card_fail("the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    cudaDeviceProp facts;
    int blas = 0;
    if (!card_check(status, "cudaGetDeviceCount") ||
        !CHECKED(cudaGetDeviceProperties, &facts, FIRST_DEVICE) ||
        !CHECKED(cublasGetProperty, MINOR_VERSION, &blas))
        return false;
    snprintf(card->name, sizeof card->name, "%s", facts.name);
    snprintf(card->versions, sizeof card->versions,
             "driver for CUDA %d.%d, cuBLAS %d.%d, cuDNN %zu", driver / 1000, driver % 1000 / 10,
             CUBLAS_VER_MAJOR, blas, cudnn_version());
    return facts.major >= LEAST_CAPABILITY ||
           card_fail("the %s has compute capability %d.%d, and %d.0 is needed", facts.name,
                     facts.major, facts.minor, LEAST_CAPABILITY);
}

// Nothing can be done about a failure here, and each release is tried whatever came before.
static void close_card(Card *card) {
    in_hand = card;
    if (card->stream) {
        take_device(card);
        (void)cudaStreamSynchronize(card->stream);
    }
    convolver_free(card->convolver);
    if (card->blas)
        (void)cublasDestroy(card->blas);
    for (int slot = 0; slot < SCRATCH_SLOTS; slot++)
        card_release(card->scratch[slot].memory);
    if (card->ring)
        (void)cudaFreeHost(card->ring);
    if (card->stream)
        (void)cudaStreamDestroy(card->stream);
    return_device(card);
    pthread_mutex_destroy(&card->turn);
    free(card);
    in_hand = NULL;
}

static bool open_card(Card **opened, Error *error) {
    Card *card = in_hand = (Card *)calloc(1, sizeof *card);
    if (!card) {
        *error = Error{STATUS_CANNOT_COMPUTE, "out of memory"};
        return false;
    }
    card->turn = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    if (find_card(card)) {
        take_device(card);
        (void)CHECKED(cudaStreamCreateWithFlags, &card->stream, cudaStreamNonBlocking);
        (void)CHECKED(cudaHostAlloc, (void **)&card->ring, RING_BYTES, cudaHostAllocDefault);
        return_device(card);
    }
    if (card_works()) {
        *opened = card;
        return true;
    }
    *error = card->failure;
    close_card(card);
    return false;
}

static const char *name_of(const Card *card) {
    return card->name;
}

static const char *versions_of(const Card *card) {
    return card->versions;
}

static const CardKernels TABLE = {open_card,
                                  close_card,
                                  name_of,
                                  versions_of,
                                  enter,
                                  leave,
                                  card_spare,
                                  card_allocate,
                                  card_release,
                                  card_clear,
                                  card_upload,
                                  card_download,
                                  {&PARTICLES_F64, &PARTICLES_F32},
                                  {fused_run_f64, fused_run_f32},
                                  particles_widen,
                                  particles_narrow,
                                  atoms_bytes,
                                  atoms_place,
                                  atoms_evaluate,
                                  {&LAYERS_F32, &LAYERS_TF32},
                                  frame_input,
                                  frame_output};

extern "C" MODULE_EXPORT(&TABLE);
