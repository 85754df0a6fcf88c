# A program with a flow solver and a CUDA kernel of its own, which hands its currents to sim. Without nvcc, or with
# `make NVCC=`, the kernels are built as plain loops.
NVCC ?= $(shell command -v nvcc)
CXXFLAGS += -std=c++20 -O2 $(shell pkg-config --cflags sim)
LDLIBS += $(shell pkg-config --libs sim)

channel: main.o kernels.o
	$(CXX) $(LDFLAGS) $^ $(LDLIBS) -o $@

main.o: main.cpp kernels.hpp

ifeq ($(NVCC),)
kernels.o: kernels.cu kernels.hpp
	$(CXX) $(CXXFLAGS) -x c++ -c $< -o $@
else
CUDA := $(dir $(realpath $(shell command -v $(NVCC))))..
LDLIBS += -L$(CUDA)/lib64 -lcudart_static
kernels.o: kernels.cu kernels.hpp
	$(NVCC) -std=c++20 -O2 -c $< -o $@
endif

.PHONY: clean
clean:
	$(RM) channel *.o
