CXXFLAGS += -std=c++17 -O2 $(shell pkg-config --cflags sim opencv4)
LDLIBS += -Wl,--as-needed $(shell pkg-config --libs sim opencv4)

bleed: bleed.cpp
