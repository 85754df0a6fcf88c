FC = gfortran
FFLAGS += -std=f2018 -O2

lake: lake.f90
	$(FC) $(FFLAGS) $(shell pkg-config --variable=fortran sim) $< $(shell pkg-config --libs sim) -o $@
