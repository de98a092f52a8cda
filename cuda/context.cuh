/* A thread's current CUDA context, which Hamlet must leave as it found it. Choosing a GPU changes
 * it for PyTorch and CuPy too, and only the driver's own interface can put it back. */
#ifndef HAMLET_CUDA_CONTEXT_CUH
#define HAMLET_CUDA_CONTEXT_CUH

/* A context is NULL where there is none, or no driver. */
void *hm_current_context();
void *hm_context_of(const void *device_memory);
void hm_set_context(void *context);

/* Puts the thread's context back at the end of a block. */
class hm_context_guard
{
public:
    hm_context_guard() = default;
    hm_context_guard(const hm_context_guard &) = delete;
    ~hm_context_guard()
    {
        hm_set_context(saved);
    }

private:
    void *saved = hm_current_context();
};

#endif
