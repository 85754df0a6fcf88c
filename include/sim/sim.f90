! The library for Fortran. Compile this file with your own, since each compiler has its own kind of .mod file:
!
!     gfortran $(pkg-config --variable=fortran sim) mine.f90 $(pkg-config --libs sim)
!
! The functions are those of sim.h, with Fortran's strings and arrays. Each returns a status.
module sim
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: sim_from_file, sim_from_text, sim_free, sim_error, sim_shape, sim_time, sim_end_time, sim_advance_to, &
              sim_read, sim_write, sim_feed, sim_get_parameter, sim_set_parameter, sim_get_budget, sim_open_output, &
              sim_close_output, sim_first

    integer(c_int), parameter, public :: sim_ok = 0, sim_run_error = 1, sim_input_error = 2, sim_out_of_memory = 3
    integer(c_int), parameter, public :: sim_double = 0, sim_float = 1

    type, public :: sim_simulation
        type(c_ptr) :: handle = c_null_ptr
    end type

    ! For memory on a GPU. An array on the host needs none.
    type, bind(c), public :: sim_view
        type(c_ptr) :: data
        integer(c_int) :: type
        integer(c_size_t) :: shape(3)
        integer(c_size_t) :: row_pitch = 0, layer_pitch = 0
    end type

    type, bind(c), public :: sim_budget
        real(c_double) :: initial, mass, inflow, outflow, sources, reaction, divergence, residual, upwelling, sinking
    end type

    ! The first values of a field, as sim_first makes them.
    type, public :: sim_first_values
        character(:, c_char), allocatable :: field
        real(c_double), allocatable :: values(:)
    end type

    type, bind(c) :: c_first_values
        type(c_ptr) :: field
        type(sim_view) :: values
    end type

    type, bind(c) :: c_options
        type(c_ptr) :: file = c_null_ptr, text = c_null_ptr, settings = c_null_ptr
        integer(c_size_t) :: setting_count = 0
        type(c_ptr) :: fields = c_null_ptr
        integer(c_size_t) :: field_count = 0
        integer(c_int) :: resume = 0
    end type

    abstract interface
        integer(c_int) function of_a_name(handle, name, what) bind(c)
            import
            type(c_ptr), value :: handle, what
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int) function of_a_time(handle, time) bind(c)
            import
            type(c_ptr), value :: handle
            real(c_double), intent(out) :: time
        end function
    end interface
    procedure(of_a_name), bind(c, name="sim_read") :: c_read
    procedure(of_a_name), bind(c, name="sim_write") :: c_write
    procedure(of_a_name), bind(c, name="sim_feed") :: c_feed
    procedure(of_a_name), bind(c, name="sim_shape") :: c_shape
    procedure(of_a_name), bind(c, name="sim_get_parameter") :: c_get_parameter
    procedure(of_a_name), bind(c, name="sim_get_budget") :: c_get_budget
    procedure(of_a_time), bind(c, name="sim_time") :: c_time
    procedure(of_a_time), bind(c, name="sim_end_time") :: c_end_time

    interface
        integer(c_int) function c_from_options(options, made) bind(c, name="sim_from_options")
            import
            type(c_options), intent(in) :: options
            type(c_ptr), intent(out) :: made
        end function
        subroutine c_free(handle) bind(c, name="sim_free")
            import
            type(c_ptr), value :: handle
        end subroutine
        type(c_ptr) function c_error() bind(c, name="sim_error")
            import
        end function
        integer(c_size_t) function c_length(text) bind(c, name="strlen")
            import
            type(c_ptr), value :: text
        end function
        integer(c_int) function c_advance_to(handle, time) bind(c, name="sim_advance_to")
            import
            type(c_ptr), value :: handle
            real(c_double), value :: time
        end function
        integer(c_int) function c_set_parameter(handle, name, number) bind(c, name="sim_set_parameter")
            import
            type(c_ptr), value :: handle
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: number
        end function
        integer(c_int) function c_open_output(handle, overwrite) bind(c, name="sim_open_output")
            import
            type(c_ptr), value :: handle
            integer(c_int), value :: overwrite
        end function
        integer(c_int) function c_close_output(handle) bind(c, name="sim_close_output")
            import
            type(c_ptr), value :: handle
        end function
    end interface

    interface sim_read
        module procedure read_view, read_doubles, read_floats
    end interface
    interface sim_write
        module procedure write_view, write_doubles, write_floats
    end interface
    interface sim_feed
        module procedure feed_view, feed_doubles, feed_floats
    end interface

contains

    pure function terminated(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, c_char) :: terminated
        terminated = trim(text)//c_null_char
    end function

    ! More than three dimensions give a shape that nothing has.
    type(sim_view) function view_of(data, type, extents)
        type(c_ptr), intent(in) :: data
        integer(c_int), intent(in) :: type
        integer, intent(in) :: extents(:)
        view_of = sim_view(data, type, 1)
        view_of%shape(:min(3, size(extents))) = extents(:min(3, size(extents)))
        if (size(extents) > 3 .or. any(extents == 0)) view_of%shape = 0
    end function

    type(sim_first_values) function sim_first(field, values)
        character(*), intent(in) :: field
        real(c_double), contiguous, target, intent(in) :: values(..)
        real(c_double), pointer :: flat(:)
        call c_f_pointer(c_loc(values), flat, [size(values)])
        sim_first%field = terminated(field)
        allocate (sim_first%values, source=flat)
    end function

    integer function made_from(given, simulation, settings, fields, resume)
        type(c_options), intent(in) :: given
        type(sim_simulation), intent(out) :: simulation
        character(*), optional, intent(in) :: settings(:)
        type(sim_first_values), optional, target, intent(in) :: fields(:)
        logical, optional, intent(in) :: resume
        type(c_options) :: options
        type(sim_first_values), allocatable, target :: texts(:)
        type(c_ptr), allocatable, target :: pointers(:)
        type(c_first_values), allocatable, target :: firsts(:)
        integer :: n
        options = given
        if (present(settings)) options%setting_count = size(settings)
        if (present(fields)) options%field_count = size(fields)
        if (present(resume)) options%resume = merge(1, 0, resume)
        allocate (texts(options%setting_count), pointers(options%setting_count + 1), firsts(options%field_count + 1))
        do n = 1, int(options%setting_count)
            texts(n)%field = terminated(settings(n))
            pointers(n) = c_loc(texts(n)%field)
        end do
        do n = 1, int(options%field_count)
            firsts(n)%field = c_loc(fields(n)%field)
            firsts(n)%values = view_of(c_loc(fields(n)%values), sim_double, shape(fields(n)%values))
        end do
        options%settings = c_loc(pointers)
        options%fields = c_loc(firsts)
        made_from = c_from_options(options, simulation%handle)
    end function

    ! Each of the settings is "table.key=value".
    integer function sim_from_file(file, simulation, settings, fields, resume)
        character(*), intent(in) :: file
        type(sim_simulation), intent(out) :: simulation
        character(*), optional, intent(in) :: settings(:)
        type(sim_first_values), optional, intent(in) :: fields(:)
        logical, optional, intent(in) :: resume
        character(:, c_char), allocatable, target :: own
        own = terminated(file)
        sim_from_file = made_from(c_options(file=c_loc(own)), simulation, settings, fields, resume)
    end function

    integer function sim_from_text(text, simulation, settings, fields, resume)
        character(*), intent(in) :: text
        type(sim_simulation), intent(out) :: simulation
        character(*), optional, intent(in) :: settings(:)
        type(sim_first_values), optional, intent(in) :: fields(:)
        logical, optional, intent(in) :: resume
        character(:, c_char), allocatable, target :: own
        own = terminated(text)
        sim_from_text = made_from(c_options(text=c_loc(own)), simulation, settings, fields, resume)
    end function

    subroutine sim_free(simulation)
        type(sim_simulation), intent(inout) :: simulation
        call c_free(simulation%handle)
        simulation%handle = c_null_ptr
    end subroutine

    function sim_error() result(text)
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(c_error(), letters, [c_length(c_error())])
        text = transfer(letters, repeat(" ", size(letters)))
    end function

    integer function sim_shape(simulation, name, extents)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: name
        integer, intent(out) :: extents(3)
        integer(c_size_t), target :: found(3)
        found = 0
        sim_shape = c_shape(simulation%handle, terminated(name), c_loc(found))
        extents = int(found)
    end function

    integer function sim_time(simulation, now)
        type(sim_simulation), intent(in) :: simulation
        real(c_double), intent(out) :: now
        sim_time = c_time(simulation%handle, now)
    end function

    integer function sim_end_time(simulation, time)
        type(sim_simulation), intent(in) :: simulation
        real(c_double), intent(out) :: time
        sim_end_time = c_end_time(simulation%handle, time)
    end function

    integer function sim_advance_to(simulation, time)
        type(sim_simulation), intent(in) :: simulation
        real(c_double), intent(in) :: time
        sim_advance_to = c_advance_to(simulation%handle, time)
    end function

    integer function read_view(simulation, species, into)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: species
        type(sim_view), target, intent(in) :: into
        read_view = c_read(simulation%handle, terminated(species), c_loc(into))
    end function

    integer function read_doubles(simulation, species, into)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: species
        real(c_double), contiguous, target, intent(inout) :: into(..)
        read_doubles = read_view(simulation, species, view_of(c_loc(into), sim_double, shape(into)))
    end function

    integer function read_floats(simulation, species, into)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: species
        real(c_float), contiguous, target, intent(inout) :: into(..)
        read_floats = read_view(simulation, species, view_of(c_loc(into), sim_float, shape(into)))
    end function

    integer function write_view(simulation, species, values)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: species
        type(sim_view), target, intent(in) :: values
        write_view = c_write(simulation%handle, terminated(species), c_loc(values))
    end function

    integer function write_doubles(simulation, species, values)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: species
        real(c_double), contiguous, target, intent(in) :: values(..)
        write_doubles = write_view(simulation, species, view_of(c_loc(values), sim_double, shape(values)))
    end function

    integer function write_floats(simulation, species, values)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: species
        real(c_float), contiguous, target, intent(in) :: values(..)
        write_floats = write_view(simulation, species, view_of(c_loc(values), sim_float, shape(values)))
    end function

    integer function feed_view(simulation, field, values)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: field
        type(sim_view), target, intent(in) :: values
        feed_view = c_feed(simulation%handle, terminated(field), c_loc(values))
    end function

    integer function feed_doubles(simulation, field, values)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: field
        real(c_double), contiguous, target, intent(in) :: values(..)
        feed_doubles = feed_view(simulation, field, view_of(c_loc(values), sim_double, shape(values)))
    end function

    integer function feed_floats(simulation, field, values)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: field
        real(c_float), contiguous, target, intent(in) :: values(..)
        feed_floats = feed_view(simulation, field, view_of(c_loc(values), sim_float, shape(values)))
    end function

    integer function sim_get_parameter(simulation, name, number)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: name
        real(c_double), target, intent(out) :: number
        sim_get_parameter = c_get_parameter(simulation%handle, terminated(name), c_loc(number))
    end function

    integer function sim_set_parameter(simulation, name, number)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: name
        real(c_double), intent(in) :: number
        sim_set_parameter = c_set_parameter(simulation%handle, terminated(name), number)
    end function

    integer function sim_get_budget(simulation, species, budget)
        type(sim_simulation), intent(in) :: simulation
        character(*), intent(in) :: species
        type(sim_budget), target, intent(out) :: budget
        sim_get_budget = c_get_budget(simulation%handle, terminated(species), c_loc(budget))
    end function

    integer function sim_open_output(simulation, overwrite)
        type(sim_simulation), intent(in) :: simulation
        logical, intent(in) :: overwrite
        sim_open_output = c_open_output(simulation%handle, merge(1_c_int, 0_c_int, overwrite))
    end function

    integer function sim_close_output(simulation)
        type(sim_simulation), intent(in) :: simulation
        sim_close_output = c_close_output(simulation%handle)
    end function

end module
