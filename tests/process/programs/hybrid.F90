! Uses MPI through the module MPI_MODULE. With an argument, the library starts first and ends last.
program hybrid
  use MPI_MODULE
  use iso_c_binding
  implicit none
  interface
    subroutine shmem_init() bind(C)
    end subroutine
    subroutine shmem_finalize() bind(C)
    end subroutine
    subroutine shmem_barrier_all() bind(C)
    end subroutine
    subroutine shmem_int_atomic_inc(dest, pe) bind(C)
      import
      integer(c_int) :: dest
      integer(c_int), value :: pe
    end subroutine
  end interface
  integer(c_int), save, volatile :: arrivals = 0
  integer :: error, rank, size
  logical :: is_library_outside, is_finalized

  is_library_outside = command_argument_count() > 0
  if (is_library_outside) call shmem_init()
  call MPI_Init(error)
  if (.not. is_library_outside) call shmem_init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, size, error)
  call shmem_int_atomic_inc(arrivals, 0)
  call shmem_barrier_all()
  if (rank == 0 .and. arrivals /= size) error stop 'an update is missing'
  if (.not. is_library_outside) call shmem_finalize()
  call MPI_Finalize(error)
  call MPI_Finalized(is_finalized, error)
  if (.not. is_finalized) error stop 'MPI_Finalized says no'
  if (is_library_outside) call shmem_finalize()
end program
