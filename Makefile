PREFIX ?= $(HOME)/.local
REVISION := $(shell git rev-parse --short HEAD 2>/dev/null || echo unknown)
COMMANDS := $(notdir $(wildcard cmd/pat-*))
MODULES := perftools-base perftools perftools-preload perftools-lite perftools-lite-events perftools-lite-loops perftools-monitor
VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/version/version.go)
MAINTAINER ?= The Pat maintainers
C_SOURCES := $(shell find . -name '*.[ch]' -not -name pat_apif.h -not -path './build/*')
export CGO_ENABLED := 0

# Some shells leave the tilde in PREFIX=~/pat.
override PREFIX := $(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(patsubst ~%,%,$(PREFIX)),$(PREFIX))
quoted = '$(subst ','\'',$1)'

# Go keeps its caches in the home folder. Where it cannot, they go under build/.
cannot_write = $(shell folder=$$(go env $1); case $$folder in (/*) mkdir -p "$$folder" 2>/dev/null && test -$2 "$$folder" && exit;; esac; echo yes)
ifneq ($(call cannot_write,GOCACHE,w),)
export GOCACHE := $(CURDIR)/build/.go/cache
endif
ifneq ($(call cannot_write,GOMODCACHE,d),)
export GOPATH := $(CURDIR)/build/.go
export GOFLAGS += -modcacherw
endif

ifeq ($(origin CC),command line)
export PAT_CC := $(CC)
endif
COMPILER = "$$(go run -trimpath ./internal/cc/which)"
# -E notes the inherited signals before Go takes them over.
GO_BUILD = go build -trimpath -buildvcs=false -ldflags '-s -E pat/internal/signals.entry -X pat/internal/version.Revision=$(REVISION)'

# FOR=aarch64 or FOR=x86_64 installs or packs a Pat for that CPU. Go and Debian have other names for them.
HOST := $(shell uname -m)
FOR ?= $(HOST)
ARCH = $(or $(if $(filter x86_64,$(FOR)),amd64),$(if $(filter aarch64,$(FOR)),arm64),$(error FOR=$(FOR) is no CPU that Pat runs on; give x86_64 or aarch64))
BUILT := $(if $(filter-out $(HOST),$(FOR)),build/$(FOR),build)

.PHONY: build api cross install dist test test-gpu test-short lint bench demo clean

# build/ is itself a prefix, which works where it lies or wherever it is copied.
build: api
	$(GO_BUILD) -o build/bin/ ./cmd/...
	install -d build/lib/pat build/share/man/man1 build/share/bash-completion/completions build/share/doc/pat build/share/modulefiles
	@# This builds the runtime and the linker shims.
	build/bin/pat-build --lite >/dev/null
	share/platforms $(COMPILER) build/lib/pat/abi1
	install -D -t build/share/pat/slurm share/slurm/*
	@set -e; for command in $(COMMANDS); do \
		underscored=$$(echo $$command | tr - _); \
		build/bin/$$command --write-manual >build/share/man/man1/$$command.1; \
		build/bin/$$command --write-completion >build/share/bash-completion/completions/$$command; \
		ln -sf $$command build/bin/$$underscored; \
		ln -sf $$command.1 build/share/man/man1/$$underscored.1; \
		ln -sf $$command build/share/bash-completion/completions/$$underscored; \
	done
	@for module in $(MODULES); do cp share/modulefile build/share/modulefiles/$$module || exit; done
	@cp docs/*.md examples/heat.c build/share/doc/pat/
	@cd build && chmod -R a+rX,go-w $(INSTALLED)

INSTALLED = bin include lib share

API_FLAGS = -std=gnu11 -O2 -fPIC -Wall -Wextra -c sampler/api/pat_api.c

# A .mod file suits one compiler, so the module's source goes beside it.
api:
	install -d build/include build/lib/pkgconfig
	cp sampler/api/pat_api.h sampler/api/pat_apif.h sampler/api/pat_api.f90 build/include/
	sed 's/@VERSION@/$(VERSION)/' sampler/api/pat.pc >build/lib/pkgconfig/pat.pc
	compiler=$(COMPILER) && "$$compiler" $(API_FLAGS) -o build/pat_api.o
	$(AR) rcs build/lib/libpat_api.a build/pat_api.o
	if command -v gfortran >/dev/null; then gfortran -fsyntax-only -Jbuild/include sampler/api/pat_api.f90; fi

# A prefix for another CPU. What does not depend on that comes from build/, which must be there.
cross:
	@test $(FOR) != $(HOST) || { echo 'Name another CPU than this one with FOR='; exit 1; }
	GOARCH=$(ARCH) $(GO_BUILD) -o $(BUILT)/bin/ ./cmd/...
	install -d $(BUILT)/lib/pat/abi1
	cd build && cp -af --parents bin/pat_* include share lib/pkgconfig lib/pat/abi1/linkers $(FOR)/
	compiler=$$(go run -trimpath ./sampler/internal/native/cross $(FOR) sampler/runtime $(BUILT)/lib/pat/abi1) && \
		$$compiler $(API_FLAGS) -o $(BUILT)/pat_api.o
	$(AR) rcs $(BUILT)/lib/libpat_api.a $(BUILT)/pat_api.o
	@cd $(BUILT) && chmod -R a+rX,go-w $(INSTALLED)

install: build
	$(if $(filter build,$(BUILT)),,$(MAKE) cross)
	share/install $(BUILT) $(call quoted,$(DESTDIR)$(PREFIX)) $(INSTALLED)
	@test -n $(call quoted,$(DESTDIR)) || printf '\nPat is installed. Put %s on your PATH, and type: pat-help\n' $(call quoted,$(PREFIX)/bin)

DIST ?= build/dist
dist:
	rm -rf '$(DIST)/deb'
	$(MAKE) install DESTDIR='$(DIST)/deb' PREFIX=/usr
	tar -C '$(DIST)/deb' --owner=0 --group=0 --transform 's,^usr,pat-$(VERSION),S' -czf '$(DIST)/pat-$(VERSION)-linux-$(FOR).tar.gz' usr
	install -d '$(DIST)/deb/DEBIAN'
	sed -e 's/@VERSION@/$(VERSION)/' -e 's/@MAINTAINER@/$(MAINTAINER)/' -e 's/@ARCH@/$(ARCH)/' -e "s/@GLIBC@/$$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)/" \
		share/debian-control >'$(DIST)/deb/DEBIAN/control'
	dpkg-deb --root-owner-group -Zgzip --build '$(DIST)/deb' '$(DIST)'
	rm -r '$(DIST)/deb'

test:
	go test -trimpath -count=1 -timeout 14m ./...

# On a machine with an NVIDIA GPU, and nvcc on PATH.
test-gpu:
	nvidia-smi -L && nvcc --version
	go test -trimpath -count=1 ./test -run 'TestScripts/cuda/^(counts|streams|own-client)$$' -gpu -v

# Under a minute, with no install. It leaves out the scripts and what testkit.Slow marks.
test-short:
	go test -trimpath -short ./...

PAGE := reports/internal/page
$(PAGE)/node_modules: $(PAGE)/package-lock.json
	cd $(PAGE) && npm ci --no-audit --no-fund

lint: $(PAGE)/node_modules
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet -trimpath ./...
	GOFLAGS="$$GOFLAGS -trimpath" go tool staticcheck ./...
	$(PAGE)/node_modules/.bin/tsc -p $(PAGE)
	clang-format --dry-run --Werror $(C_SOURCES)
	ruff check --no-cache test/testdata/*/*.py
	mypy --strict --ignore-missing-imports --cache-dir=/dev/null test/testdata/*/*.py

# make bench ONLY='sampling start-up' runs just those.
bench: build
	go run ./bench $(ONLY)

demo: build
	examples/demo $(COMPILER) build/bin build/demo

clean:
	rm -rf build
