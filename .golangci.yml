version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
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
        engine:
          files: ["**/montgomery/*.go", "**/internal/{batch,cpu,device,engine,gpu,num,resident}/**", "!$test"]
          deny:
            - {pkg: github.com/montgpu/montgpu/bigref, desc: the engine must not lean on its oracles}
            - {pkg: github.com/montgpu/montgpu/internal/testkit/emulator, desc: the emulator is for tests only}
            - {pkg: github.com/montgpu/montgpu/montgomery, desc: it is above the engine}
            - {pkg: github.com/montgpu/montgpu/gpuaes, desc: it is above the engine}
        bindings:
          files: ["**/{cuda,opencl,kernels}/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/montgpu/montgpu/kernels/internal]
          deny:
            - {pkg: github.com/montgpu/montgpu, desc: bindings and kernels are the lowest layer}
  exclusions:
    presets:
      - std-error-handling
    rules:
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
