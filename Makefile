BUILD ?= build
LIBRARIES := libevent_core libevent_extra sqlite3 jansson lua5.4 glib-2.0 libsodium

CFLAGS ?= -O2 -g -flto=auto
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -Wshadow -pthread -Icore \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
PROJECT_LIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm

SOURCES := $(wildcard core/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/freshet: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(PROJECT_LIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJECTS:.o=.d)
