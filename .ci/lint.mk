# The static checks. Each is a target of its own, and `make tidy/FILE` runs clang-tidy on one file.

C_FILES := $(wildcard core/*/*.[ch] tests/*/*.[ch])
TIDY_TARGETS := $(addprefix tidy/,$(filter %.c,$(C_FILES)))
LUA_SOURCE_FOLDERS := $(wildcard scripts plugins conf)
ESLINT := tests/node_modules/.bin/eslint --config tests/eslint.config.mjs --max-warnings 0
LUA_LANGUAGE_SERVER := $(or $(shell command -v lua-language-server),$(BUILD)/tools/bin/lua-language-server)
LINTS := lint-layers lint-format lint-warnings lint-lua lint-lua-types lint-js lint-tidy

.PHONY: lint format lint-packages $(LINTS) $(TIDY_TARGETS)

lint: $(LINTS)

format: $(NODE_MODULES) | lint-packages
	clang-format -i $(C_FILES)
	$(ESLINT) --fix .

lint-layers:
	.ci/check-layers

lint-format: | lint-packages
	@echo clang-format
	@clang-format --dry-run --Werror $(C_FILES)

lint-warnings: | lint-packages
	@echo "$(CC) -Werror"
	@$(CC) $(PROJECT_CFLAGS) -Werror -fsyntax-only $(filter %.c,$(C_FILES))

lint-tidy: $(TIDY_TARGETS)

$(TIDY_TARGETS): tidy/%: | lint-packages
	@echo "clang-tidy $*"
	@clang-tidy --quiet $* -- $(PROJECT_CFLAGS) -fno-caret-diagnostics

lint-lua: | lint-packages
	luacheck --quiet $(LUA_SOURCE_FOLDERS) $(wildcard tests/*/*.lua)

# One workspace, so that every folder sees the shared type definitions. .luarc.json leaves out the tests.
lint-lua-types: $(LUA_LANGUAGE_SERVER)
	$(LUA_LANGUAGE_SERVER) --check=. --checklevel=Warning --configpath=$(abspath .luarc.json) \
		--logpath=$(abspath $(BUILD))/lua-check --metapath=$(abspath $(BUILD))/lua-meta

lint-js: $(NODE_MODULES)
	$(ESLINT) .

lint-packages: test-packages
	@$(INSTALL_PACKAGES) clang-format clang-tidy lua-check

# Debian does not package it.
$(BUILD)/tools/bin/lua-language-server:
	@command -v micromamba >/dev/null || \
		{ echo "Put lua-language-server on PATH, or micromamba to install it with." >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(abspath $(BUILD))/tools --override-channels \
		--channel conda-forge 'lua-language-server>=3.15'
