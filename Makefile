# make           build build/freshet
# make run       serve from ./freshet-data, reloading on save; ARGS='--http HOST:PORT' adds options
# make test      C unit tests, then end-to-end tests; TESTS=tests/feeds/follows.test.mjs runs only those named
# make test-browser  Stream's React components against the server, in headless Chromium
# make sanitize  the same tests under AddressSanitizer and UndefinedBehaviorSanitizer
# make lint      every static check; make format rewrites what can be fixed mechanically
# make docs      write the references that come from the command table
# make bench     compare with Redis
#
# Each target first installs the system packages that it lacks.

BUILD ?= build
BINARY ?= $(BUILD)/freshet
CFLAGS ?= -O2 -g -flto=auto -fno-plt
# Off by default, so that a newer compiler's new warning stops only CI.
WERROR ?=

INSTALL_PACKAGES := .ci/install-packages
LIBRARIES := libevent_core libevent_extra sqlite3 jansson lua5.4 glib-2.0 libsodium zlib jemalloc libcurl libcrypto
BUILD_PACKAGES := gcc libc6-dev pkg-config libevent-dev libsqlite3-dev libjansson-dev liblua5.4-dev \
	libglib2.0-dev libsodium-dev zlib1g-dev libjemalloc-dev libcurl4-openssl-dev libssl-dev libwslay-dev tzdata

# Expanded in recipes only, by which time pkg-config and the libraries are installed.
PROJECT_CFLAGS = -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow $(WERROR) -pthread -Icore \
	$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
# Lua's archive, where there is one: hooks run for each item of a page, and its shared library is slower to call.
LUA_ARCHIVE = $(wildcard $(shell pkg-config --variable=libdir lua5.4)/liblua5.4.a)
PROJECT_LIBS = $(patsubst -llua5.4,$(or $(LUA_ARCHIVE),-llua5.4),$(shell pkg-config --libs $(LIBRARIES))) -lwslay -lm
SANITIZE_CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all

SOURCES := $(wildcard core/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

TESTS ?= $(sort $(filter-out tests/browser/%,$(wildcard tests/unit/*_test.c tests/*/*.test.mjs tests/*/*/*.test.mjs)))
UNITS := $(patsubst %.c,$(BUILD)/%,$(filter %.c,$(TESTS)))
END_TO_END := $(filter-out tests/node_modules/%,$(filter %.mjs,$(TESTS)))
NODE_MODULES := tests/node_modules/.package-lock.json
BROWSER_MODULES := tests/browser/node_modules/.package-lock.json

.PHONY: all docs run test test-browser sanitize clean build-packages test-packages always
.DELETE_ON_ERROR:

all: $(BINARY)

run: $(BINARY)
	@$(INSTALL_PACKAGES) curl
	@exec $(BINARY) serve --watch --examples $(ARGS)

test: $(UNITS) $(if $(END_TO_END),$(BINARY) $(NODE_MODULES)) | test-packages
	@set -e; for unit in $(UNITS); do echo $$unit; $$unit; done
	$(if $(END_TO_END),@FRESHET_BINARY=$(abspath $(BINARY)) node --test --test-reporter=spec $(END_TO_END))

test-browser: $(BINARY) $(NODE_MODULES) $(BROWSER_MODULES)
	@$(INSTALL_PACKAGES) chromium
	@FRESHET_BINARY=$(abspath $(BINARY)) node --test --test-reporter=spec $(wildcard tests/browser/*.test.mjs)

# The executable finds conf/ and scripts/ one folder up, so it stays beside the ordinary one.
sanitize:
	@G_SLICE=always-malloc UBSAN_OPTIONS=print_stacktrace=1 $(MAKE) --no-print-directory test \
		BUILD=$(BUILD)/sanitize BINARY=$(BUILD)/freshet-sanitize CFLAGS='$(SANITIZE_CFLAGS)'

docs: $(BINARY)
	$(BINARY) reference openapi >docs/openapi.json
	$(BINARY) reference commands >docs/commands.md

clean:
	rm -rf $(BUILD) tests/node_modules tests/browser/node_modules

$(BINARY): $(OBJECTS)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(PROJECT_LIBS)

$(UNITS): %: %.o $(filter-out %/cli/main.o,$(OBJECTS))
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(PROJECT_LIBS) $(shell pkg-config --libs cmocka)

$(UNITS:=.o): | test-packages

$(BUILD)/%.o: %.c $(BUILD)/flags | build-packages
	@mkdir -p $(@D)
	@echo "compile $<"
	@$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# Rewritten only when the flags differ, so that one build never mixes two sets of them.
$(BUILD)/flags: export FLAGS = $(CC) $(CFLAGS) $(LDFLAGS) $(WERROR)
$(BUILD)/flags: always
	@mkdir -p $(@D)
	@[ "$$FLAGS" = "$$(cat $@ 2>/dev/null)" ] || echo "$$FLAGS" >$@

$(NODE_MODULES) $(BROWSER_MODULES): %/node_modules/.package-lock.json: %/package-lock.json | test-packages
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

build-packages:
	@$(INSTALL_PACKAGES) $(BUILD_PACKAGES)

test-packages: build-packages
	@$(INSTALL_PACKAGES) libcmocka-dev sqlite3 nodejs npm curl openssl python3-aiosmtpd
	@node -e 'process.exit(parseInt(process.versions.node) >= 18 ? 0 : 1)' || \
		{ echo "The tests need Node.js 18 or later, and this is $$(node --version)." >&2; exit 1; }

include .ci/lint.mk
-include tests/bench/bench.mk
-include $(OBJECTS:.o=.d) $(UNITS:=.d)
