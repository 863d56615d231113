// Both headers from plain C++, with the stand-in for a GPU. The calling thread is each kernel.
#include "fake_gpu.h"

constexpr unsigned THREADS_PER_BLOCK = 1;

template <typename Body>
void launch(unsigned, unsigned, Body body) {
  fake_stream_wait(nullptr);
  fake_kernel_enter();
  body(0);
  fake_kernel_leave();
}

void await_stream() { fake_stream_wait(nullptr); }

#include "host_cases.h"

using namespace rocshmem;

// The constants whose meaning no call of the cases shows.
constexpr bool same(long a, long b, long c) { return a == b && b == c; }
constexpr bool same(long a, long b) { return a == b; }
static_assert(same(SHMEM_THREAD_SINGLE, ROCSHMEM_THREAD_SINGLE, NVSHMEM_THREAD_SINGLE));
static_assert(same(SHMEM_THREAD_FUNNELED, ROCSHMEM_THREAD_FUNNELED, NVSHMEM_THREAD_FUNNELED));
static_assert(same(SHMEM_THREAD_SERIALIZED, ROCSHMEM_THREAD_SERIALIZED, NVSHMEM_THREAD_SERIALIZED));
static_assert(same(SHMEM_THREAD_MULTIPLE, ROCSHMEM_THREAD_MULTIPLE, NVSHMEM_THREAD_MULTIPLE));
static_assert(same(SHMEM_MAX_NAME_LEN, ROCSHMEM_MAX_NAME_LEN, NVSHMEM_MAX_NAME_LEN));
static_assert(same(SHMEM_TEAM_NUM_CONTEXTS, ROCSHMEM_TEAM_NUM_CONTEXTS, NVSHMEM_TEAM_NUM_CONTEXTS));
static_assert(same(SHMEM_CTX_NOSTORE, ROCSHMEM_CTX_NOSTORE));
static_assert(same(SHMEM_CTX_SERIALIZED, ROCSHMEM_CTX_SERIALIZED));
static_assert(same(SHMEM_CTX_PRIVATE, ROCSHMEM_CTX_WG_PRIVATE));
static_assert(same(ROCSHMEM_INIT_WITH_MPI_COMM, NVSHMEMX_INIT_WITH_MPI_COMM));
static_assert(same(ROCSHMEM_INIT_WITH_UNIQUEID, NVSHMEMX_INIT_WITH_UNIQUEID));
static_assert(same(SHMEMX_ERR_UNSUPPORTED, NVSHMEMX_ERROR_NOT_SUPPORTED));
static_assert(same(SHMEMX_ERR_NO_GPU, NVSHMEMX_ERROR_GPU_NOT_SELECTED));
// A team of NVSHMEM has another number, so no call of the others may take it.
static_assert(!std::is_convertible_v<nvshmem_team_t, shmem_team_t>);
static_assert(!std::is_convertible_v<shmem_team_t, nvshmem_team_t>);

SCENARIO(rocshmem_calls) {
  rocshmem_init();
  learn_numbers();
  roc::run_all_cases(fake_gpu_malloc(KIB));
  CHECK_EQ(rocshmem_get_device_ctx(), ROCSHMEM_CTX_DEFAULT.ctx_opaque);
  shmemi_job_t job = {};
  int layout = SHMEMI_JOB_LAYOUT;
  fake_gpu_module_t module = {&job, &layout};
  CHECK_EQ(rocshmem_hipmodule_init(&module), ROCSHMEM_SUCCESS);
  CHECK_EQ(job.npes, npes);
  rocshmem_finalize();
}

SCENARIO(nvshmem_calls) {
  CHECK_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_NOT_INITIALIZED);
  nvshmem_init();
  learn_numbers();
  // This is how a program picks its GPU, which the library must not have touched yet.
  CHECK_EQ(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE), shmem_team_my_pe(SHMEM_TEAM_SHARED));
  CHECK_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_IS_BOOTSTRAPPED);
  CHECK_EQ(fake_gpu_holdings(), 0);
  nvshmemx_barrier_all_on_stream(nullptr);
  CHECK_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_IS_INITIALIZED);
  nv::run_all_cases(fake_gpu_malloc(KIB));
  nvshmem_finalize();
  CHECK_EQ(nvshmemx_init_status(), NVSHMEM_STATUS_NOT_INITIALIZED);
  CHECK_EQ(fake_gpu_holdings(), 1);  // that memory
}

SCENARIO(nvshmem_on_a_named_heap) {
  nvshmem_init();
  learn_numbers();
  void *block = nvshmem_malloc(KIB);
  CHECK_EQ(shmemx_heap_stat(SHMEMX_HEAP_DEFAULT, SHMEMX_STAT_BLOCKS), 1U);
  nvshmem_free(block);
  nv::run_kernel_cases();
  CHECK_EQ(fake_gpu_holdings(), 0);
  nvshmem_finalize();
}

SCENARIO(nvshmem_heap_outgrows_its_least_size) {
  nvshmem_init();
  CHECK(nvshmem_malloc(7 * MIB));
  CHECK(nvshmem_malloc(2 * MIB));
  CHECK(shmem_malloc(16 * MIB));
  nvshmem_finalize();
}

SCENARIO(nvshmem_heap_has_the_size_of_others) {
  nvshmem_init();
  CHECK(nvshmem_malloc(7 * MIB));
  CHECK(!nvshmem_malloc(2 * MIB));
  nvshmem_finalize();
}

// The ranks of the world that have the caller's parity, in reverse order.
struct HalfOfWorld {
  HalfOfWorld() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }
  HalfOfWorld(const HalfOfWorld &) = delete;
  ~HalfOfWorld() { MPI_Finalize(); }

  void expect_job() const {
    learn_numbers();
    CHECK_EQ(me, rank);
    CHECK_EQ(npes, size);
  }

  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0, size = 0;
};

SCENARIO(rocshmem_starts) {
  HalfOfWorld half;
  CHECK_GT(rocshmem_n_pes(), half.size);  // joins the world, which the next start must leave
  rocshmem_init(half.comm);
  half.expect_job();
  roc::calls_on_a_stream(static_cast<int *>(fake_gpu_malloc(KIB)));  // needs rocSHMEM's heap
  rocshmem_finalize();

  rocshmem_uniqueid_t id;
  rocshmem_init_attr_t attributes;
  if (half.rank == 0) CHECK_EQ(rocshmem_get_uniqueid(&id), ROCSHMEM_SUCCESS);
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, half.comm);
  CHECK_EQ(rocshmem_set_attr_uniqueid_args(half.rank, half.size, &id, &attributes), 0);
  CHECK_EQ(rocshmem_init_attr(7, &attributes), ROCSHMEM_ERROR);
  CHECK_EQ(rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attributes), ROCSHMEM_SUCCESS);
  attributes.nranks++;
  CHECK_EQ(rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attributes), ROCSHMEM_ERROR);
  half.expect_job();
  roc::calls_on_a_stream(static_cast<int *>(fake_gpu_malloc(KIB)));
  rocshmem_finalize();
}

SCENARIO(nvshmem_starts) {
  HalfOfWorld half;
  nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
  attributes.mpi_comm = &half.comm;
  for (int depth = 0; depth < 2; depth++)
    CHECK_EQ(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, &attributes), 0);
  nvshmem_finalize();
  half.expect_job();
  nv::calls_on_the_host_and_on_a_stream();
  nvshmem_finalize();

  nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
  if (half.rank == 0) CHECK_EQ(nvshmemx_get_uniqueid(&id), 0);
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, half.comm);
  CHECK_EQ(nvshmemx_set_attr_uniqueid_args(half.rank, half.size, &id, &attributes), 0);
  CHECK_EQ(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes), 0);
  half.expect_job();
  nv::calls_on_the_host_and_on_a_stream();
  nvshmem_finalize();

  // Inside an OpenSHMEM job, which goes on afterwards.
  harness_start();
  for (int round = 0; round < 2; round++) {
    CHECK_EQ(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_SHMEM, &attributes), 0);
    long *word = nv::zeros<long>(1);
    CHECK(shmem_addr_accessible(word, right));
    nvshmem_finalize();
    CHECK(!shmem_addr_accessible(word, right));
  }
  shmem_finalize();
}

// Each of these must end the job with a message.

SCENARIO(put_to_anothers_private_memory) {
  rocshmem_init();
  rocshmem_int_p(static_cast<int *>(fake_gpu_malloc(KIB)), 1, 1 - rocshmem_my_pe());
}

SCENARIO(overlapping_teams) {
  rocshmem_init();
  rocshmem_team_t team;
  rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, 1 + rocshmem_my_pe(), nullptr, 0, &team);
}

SCENARIO(bad_rocshmem_comparison) {
  rocshmem_init();
  rocshmem_float_test(roc::zeros<float>(1), 9, 0);
}

SCENARIO(bad_nvshmem_comparison) {
  nvshmem_init();
  nvshmem_int_test(nv::zeros<int>(1), 0, 0);
}

SCENARIO(bad_nvshmem_signal) {
  nvshmem_init();
  nvshmemx_signal_op(nv::zeros<uint64_t>(1), 1, 9, 0);
}

SCENARIO(bad_nvshmem_signal_on_stream) {
  nvshmem_init();
  nvshmemx_signal_op_on_stream(nv::zeros<uint64_t>(1), 1, 9, 0, nullptr);
}

SCENARIO(bad_nvshmem_flags) {
  shmem_init();
  nvshmemx_init_attr(NVSHMEMX_INIT_WITH_MPI_COMM, nullptr);
}

SCENARIO(nvshmem_malloc_without_init) {
  shmem_init();
  nvshmem_malloc(1);
}
