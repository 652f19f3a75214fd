! Pat's API as a Fortran module. It holds no code, so compiling this file is only a way to get a
! pat_api.mod that suits your compiler, and the object file need not be linked.
module pat_api
  implicit none
  include 'pat_apif.h'
end module pat_api
