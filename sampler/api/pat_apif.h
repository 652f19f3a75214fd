! The API of Pat for Fortran, in fixed or free form. Include it after IMPLICIT.
! Build with: pkg-config --cflags --libs pat
! The last argument, istat, is optional.
! The forms that end in 8 serve programs with 8-byte default integers.
      integer, parameter :: PAT_API_FAIL = 0, PAT_API_OK = 1
      integer, parameter :: PAT_STATE_OFF = 0, PAT_STATE_ON = 1
      integer, parameter :: PAT_STATE_QUERY = 2
      integer, parameter :: PAT_CTRS_CPU = 0

      interface PAT_record
        subroutine PAT_record(state, istat)
          integer(4), intent(in) :: state
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_record8(state, istat)
          integer(8), intent(in) :: state
          integer(8), intent(out), optional :: istat
        end subroutine
        subroutine PAT_record48(state, istat)
          integer(4), intent(in) :: state
          integer(8), intent(out) :: istat
        end subroutine
      end interface

      interface PAT_region_begin
        subroutine PAT_region_begin(id, label, istat)
          integer(4), intent(in) :: id
          character(len=*), intent(in) :: label
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_region_begin8(id, label, istat)
          integer(8), intent(in) :: id
          character(len=*), intent(in) :: label
          integer(8), intent(out), optional :: istat
        end subroutine
      end interface

      interface PAT_region_end
        subroutine PAT_region_end(id, istat)
          integer(4), intent(in) :: id
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_region_end8(id, istat)
          integer(8), intent(in) :: id
          integer(8), intent(out), optional :: istat
        end subroutine
      end interface

      interface PAT_region_push
        subroutine PAT_region_push(label, istat)
          character(len=*), intent(in) :: label
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_region_push8(label, istat)
          character(len=*), intent(in) :: label
          integer(8), intent(out) :: istat
        end subroutine
      end interface

      interface PAT_region_pop
        subroutine PAT_region_pop(label, istat)
          character(len=*), intent(in) :: label
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_region_pop8(label, istat)
          character(len=*), intent(in) :: label
          integer(8), intent(out) :: istat
        end subroutine
      end interface

      interface PAT_flush_buffer
        subroutine PAT_flush_buffer(nbytes, istat)
          integer(8), intent(out) :: nbytes
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_flush_buffer8(nbytes, istat)
          integer(8), intent(out) :: nbytes
          integer(8), intent(out) :: istat
        end subroutine
      end interface

      interface PAT_heap_stats
        subroutine PAT_heap_stats(istat)
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_heap_stats8(istat)
          integer(8), intent(out) :: istat
        end subroutine
      end interface

      interface PAT_counters
      subroutine PAT_counters(category, names, nevents, values, istat)
          integer(4), intent(in) :: category
          character(len=*), intent(inout) :: names(*)
          integer(4), intent(inout) :: nevents
          integer(8), intent(inout) :: values(*)
          integer(4), intent(out), optional :: istat
        end subroutine
      subroutine PAT_counters8(category, names, nevents, values, istat)
          integer(8), intent(in) :: category
          character(len=*), intent(inout) :: names(*)
          integer(8), intent(inout) :: nevents
          integer(8), intent(inout) :: values(*)
          integer(8), intent(out), optional :: istat
        end subroutine
      subroutine PAT_counters48(category, names, nevents, values, istat)
          integer(4), intent(in) :: category
          character(len=*), intent(inout) :: names(*)
          integer(8), intent(inout) :: nevents
          integer(8), intent(inout) :: values(*)
          integer(8), intent(out), optional :: istat
        end subroutine
      end interface

      interface PAT_tracing_state
        subroutine PAT_tracing_state(state, istat)
          integer(4), intent(in) :: state
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_tracing_state8(state, istat)
          integer(8), intent(in) :: state
          integer(8), intent(out), optional :: istat
        end subroutine
        subroutine PAT_tracing_state48(state, istat)
          integer(4), intent(in) :: state
          integer(8), intent(out) :: istat
        end subroutine
      end interface

      interface PAT_sampling_state
        subroutine PAT_sampling_state(state, istat)
          integer(4), intent(in) :: state
          integer(4), intent(out), optional :: istat
        end subroutine
        subroutine PAT_sampling_state8(state, istat)
          integer(8), intent(in) :: state
          integer(8), intent(out), optional :: istat
        end subroutine
        subroutine PAT_sampling_state48(state, istat)
          integer(4), intent(in) :: state
          integer(8), intent(out) :: istat
        end subroutine
      end interface
