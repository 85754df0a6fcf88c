! A lake model has the depths and the temperature, in arrays with a halo. sim lets organic matter decay in it.
program lake
    use, intrinsic :: iso_fortran_env, only: real64
    use sim
    implicit none
    integer, parameter :: nx = 30, ny = 20
    real(real64), parameter :: day = 86400
    real(real64) :: depth(nx, ny), matter(0:nx + 1, 0:ny + 1) = 8
    real :: temperature(0:nx + 1, 0:ny + 1)
    type(sim_simulation) :: run
    type(sim_budget) :: budget
    integer :: i, today

    depth = spread([(2 + 0.1_real64*i, i=1, nx)], 2, ny)
    call check(sim_from_file("lake.toml", run, settings=["time.duration=10 days"], fields=[sim_first("depth", depth)]))
    call check(sim_write(run, "matter", matter(1:nx, 1:ny)))
    do today = 1, 10
        temperature = 15.0 + today
        call check(sim_feed(run, "temperature", temperature(1:nx, 1:ny)))
        call check(sim_advance_to(run, today*day))
    end do
    call check(sim_read(run, "matter", matter(1:nx, 1:ny)))
    call check(sim_get_budget(run, "matter", budget))
    print "(a, f8.5, a, f0.1, a)", "left:", matter(1, 1), " g/m3, or ", budget%mass/1000, " kg"
    call sim_free(run)

contains

    subroutine check(status)
        integer, intent(in) :: status
        if (status /= sim_ok) error stop sim_error()
    end subroutine

end program
