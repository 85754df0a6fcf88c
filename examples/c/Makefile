CFLAGS += -std=c99 -O2 $(shell pkg-config --cflags sim)
LDLIBS += $(shell pkg-config --libs sim)

river: river.c
