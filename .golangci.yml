version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^(device|cuda)\.Context\.Launch$', msg: arithmetic kernels are launched by card.Queue.Launch}
        - {pattern: '^engine\.Engine(\.|$)', msg: only package ops calls the engine; a back end just makes offers}
        - {pattern: '^batch\.(Paillier|CRT|Factors?)$', pkg: internal/batch$, msg: package resident names no scheme}
        - {pattern: '^errgroup\.', msg: package parallel starts goroutines so that a panic comes back as an error}
    depguard:
      # Imports point one way: commands, applications, montgomery, back ends, bindings and kernels.
      rules:
        libraries:
          files: [$all, "!**/cmd/**"]
          deny:
            - {pkg: github.com/spf13, desc: only commands parse flags}
            - {pkg: github.com/schollz, desc: only commands show progress}
            - {pkg: github.com/jedib0t, desc: only commands draw tables}
            - {pkg: gonum.org/v1/plot, desc: only commands plot}
        backends:
          files: ["**/montgomery/*.go", "**/internal/{batch,cpu,device,engine,gpu,num,ops,resident}/**", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: github.com/montgpu/montgpu/bigref, desc: the engine must not lean on its oracles}
            - {pkg: github.com/montgpu/montgpu/internal/testkit, desc: it is for tests only}
            - {pkg: github.com/montgpu/montgpu/montgomery, desc: it is above the engine}
            - {pkg: github.com/montgpu/montgpu/gpuaes, desc: it is above the engine}
        runtime:
          files: ["**/internal/engine/*.go", "**/internal/gpu/card/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/montgpu/montgpu/cuda, github.com/montgpu/montgpu/internal/device, github.com/montgpu/montgpu/internal/gpu/cost, github.com/montgpu/montgpu/internal/memory, github.com/montgpu/montgpu/internal/parallel, github.com/montgpu/montgpu/internal/round]
          deny:
            - {pkg: github.com/montgpu/montgpu, desc: "engine names no operation, and card knows no arithmetic"}
            - {pkg: math/big, desc: "engine names no operation, and card knows no arithmetic"}
        offers:
          files: ["**/internal/{cpu,gpu,resident}/**", "!$test"]
          deny:
            - {pkg: github.com/montgpu/montgpu/internal/ops, desc: it is above the back ends}
        bindings:
          files: ["**/{cuda,opencl,kernels}/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/montgpu/montgpu/kernels/internal, github.com/montgpu/montgpu/internal/round]
          deny:
            - {pkg: github.com/montgpu/montgpu, desc: bindings and kernels are the lowest layer}
  exclusions:
    presets:
      - std-error-handling
    rules:
      - linters: [forbidigo]
        text: only package ops
        path: internal/(engine|ops)/
      - linters: [forbidigo]
        text: names no scheme
        path-except: internal/resident/
      - linters: [forbidigo]
        text: package parallel starts
        path: ^cmd/|internal/parallel/|_test\.go
      - linters: [forbidigo]
        text: arithmetic kernels
        path: internal/(gpu/card/launch\.go|aesgpu/|testkit/)|_test\.go
      # The pointer checks that cgo generates compare 0 with 0.
      - linters: [gocritic]
        text: dupSubExpr
        source: '\bC\.\w+\('
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/montgpu/montgpu
