PREFIX ?= $(HOME)/.local
REVISION := $(shell git rev-parse --short HEAD 2>/dev/null || echo unknown)
COMMANDS := $(notdir $(wildcard cmd/pat-*))
C_SOURCES := $(shell find . -name '*.[ch]' -not -path './build/*')
export CGO_ENABLED := 0

.PHONY: build install test lint bench demo clean

build:
	go build -trimpath -ldflags '-s -X pat/internal/version.Revision=$(REVISION)' -o build/bin/ ./cmd/...
	mkdir -p -m 755 build/lib/pat
	build/bin/pat-run --runtime

install: build
	install -d '$(PREFIX)/bin'
	for command in $(COMMANDS); do \
		install build/bin/$$command '$(PREFIX)/bin/' && \
		ln -sf $$command '$(PREFIX)/bin/'$$(echo $$command | tr - _) || exit; \
	done
	install -d '$(PREFIX)/lib/pat'
	cp -R --remove-destination build/lib/pat/. '$(PREFIX)/lib/pat'
	chmod -R a+rX '$(PREFIX)/lib/pat'

test:
	go test -trimpath -count=1 -timeout 14m ./...

lint:
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet -trimpath ./...
	go tool staticcheck ./...
	clang-format --dry-run --Werror $(C_SOURCES)

# make bench ONLY='sampling start-up' runs just those.
bench: build
	go run ./bench $(ONLY)

demo: build
	examples/demo build/bin build/demo

clean:
	rm -rf build
