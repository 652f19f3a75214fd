PREFIX ?= $(HOME)/.local
REVISION := $(shell git rev-parse --short HEAD 2>/dev/null || echo unknown)
COMMANDS := $(notdir $(wildcard cmd/pat-*))
MODULES := perftools-base perftools perftools-preload perftools-lite perftools-lite-events perftools-lite-loops perftools-monitor
VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/version/version.go)
MAINTAINER ?= The Pat maintainers
C_SOURCES := $(shell find . -name '*.[ch]' -not -name pat_apif.h -not -path './build/*')
export CGO_ENABLED := 0

.PHONY: build api install dist test lint bench demo clean

# build/ is itself a prefix, which works where it lies or wherever it is copied.
build: api
	go build -trimpath -ldflags '-s -X pat/internal/version.Revision=$(REVISION)' -o build/bin/ ./cmd/...
	install -d build/lib/pat build/share/man/man1 build/share/bash-completion/completions build/share/doc/pat build/share/modulefiles
	@# This builds the runtime and the linker shims.
	build/bin/pat-build --lite >/dev/null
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
	@chmod -R a+rX,go-w $(INSTALLED)

INSTALLED = $(addprefix build/,bin include lib share)

# Not cc, which on a Cray links MPI. A .mod file suits one compiler, so the module's source goes beside it.
API_CC ?= $(firstword $(shell command -v gcc; command -v clang))
api:
	install -d build/include build/lib/pkgconfig
	cp sampler/api/pat_api.h sampler/api/pat_apif.h sampler/api/pat_api.f90 build/include/
	sed 's/@VERSION@/$(VERSION)/' sampler/api/pat.pc >build/lib/pkgconfig/pat.pc
	$(API_CC) -std=gnu11 -O2 -fPIC -Wall -Wextra -c sampler/api/pat_api.c -o build/pat_api.o
	$(AR) rcs build/lib/libpat_api.a build/pat_api.o
	if command -v gfortran >/dev/null; then gfortran -fsyntax-only -Jbuild/include sampler/api/pat_api.f90; fi

# Files are replaced and not written over, so jobs that are running keep the ones that they have.
install: build
	umask 022 && mkdir -p '$(DESTDIR)$(PREFIX)' && cp -R --remove-destination $(INSTALLED) '$(DESTDIR)$(PREFIX)/'
	@test -n '$(DESTDIR)' || printf '\nPat is installed. Put %s on your PATH, and type: pat-help\n' '$(PREFIX)/bin'

DIST ?= build/dist
dist:
	rm -rf '$(DIST)/deb'
	$(MAKE) install DESTDIR='$(DIST)/deb' PREFIX=/usr
	tar -C '$(DIST)/deb' --owner=0 --group=0 --transform 's,^usr,pat-$(VERSION),S' -czf '$(DIST)/pat-$(VERSION)-linux-x86_64.tar.gz' usr
	install -d '$(DIST)/deb/DEBIAN'
	sed -e 's/@VERSION@/$(VERSION)/' -e 's/@MAINTAINER@/$(MAINTAINER)/' -e "s/@GLIBC@/$$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)/" \
		share/debian-control >'$(DIST)/deb/DEBIAN/control'
	dpkg-deb --root-owner-group -Zgzip --build '$(DIST)/deb' '$(DIST)'
	rm -r '$(DIST)/deb'

test:
	go test -trimpath -count=1 -timeout 14m ./...

PAGE := reports/internal/page
$(PAGE)/node_modules: $(PAGE)/package-lock.json
	cd $(PAGE) && npm ci --no-audit --no-fund

lint: $(PAGE)/node_modules
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet -trimpath ./...
	go tool staticcheck ./...
	$(PAGE)/node_modules/.bin/tsc -p $(PAGE)
	clang-format --dry-run --Werror $(C_SOURCES)

# make bench ONLY='sampling start-up' runs just those.
bench: build
	go run ./bench $(ONLY)

demo: build
	examples/demo build/bin build/demo

clean:
	rm -rf build
