// The Fine strategy for batches: a block takes a tile of eight items, or two tiles, from words to words by way of residues.
// It follows the schedule for ModExp alone. With SQUARE a tile has four items, and `constants` is the modulus's root, in W words.
//
// Half of the warps have base A and half have B, each with one matrix in its registers. They hand a tile back and forth, so
// with two tiles both are always at work. Between rounds it is A's turn, and the accumulator is B's digits in shared memory:
// A first finds its own residues from those. No branch or address depends on a number, a public exponent's digits aside.
//
// Build flags: those of block.cuh, and BLOCKS.
#include "../../common/ptx_sync.cuh"
#include "block.cuh"

class Tiles {
 public:
  // The block has entered xR already, so step 0 multiplies it by R.
  struct Seed {
    static constexpr int SQUARINGS = 0;

    static DEVICE void load(Tiles& tiles, const Batch&) {
      if constexpr (SQUARE) tiles.splitEntries();
      else tiles.set({Factor::ENTRY, 1});
    }
  };
  static constexpr bool SHORT = true;

  static DEVICE bool idle(const Batch&) { return false; }

  DEVICE explicit Tiles(const Batch& batch) : block(batch), extension(block.shared.bases, block.shared.cofactors) {
    if (base == B) forEachTile([&](int tile) { pass(tile, B); });
  }

  DEVICE void set(Factor factor) {
    fetch(factor);
    forEachTile([&](int tile) {
      Residues x = fetched(tile, factor);
      awaitTurn(tile, base);
#pragma unroll
      for (int set = 0; set < SETS && base == B; set++) view.store(digits(tile, B), set, x.sets[set]);
      pass(tile, base);
    });
  }

  DEVICE void save(int entry) {
    forEachTile([&](int tile) {
      awaitTurn(tile, base);
      Residues x = base == A ? extension.extend<A>(view, digits(tile, B)) : view.load(digits(tile, B));
      pass(tile, base);
#pragma unroll
      for (int set = 0; set < SETS; set++) block.tables.store(tile, entry, set, x.sets[set]);
    });
  }

  DEVICE void step(int squarings, Factor factor) {
    fetch(factor);
    if (base == A) stepIn<A>(squarings, factor);
    else stepIn<B>(squarings, factor);
  }

  DEVICE void finish() { block.leave(); }

  DEVICE void leave() {
    if (base == A) forEachTile([&](int tile) { awaitTurn(tile, A); });
  }

 private:
  const Block block;
  const Extension extension;
  const DigitsView view = {};
  // The shuffle tells the compiler that a warp's lanes agree.
  const Base base = Base(__shfl_sync(ALL_LANES, Seat::base(), 0));
  // Which turn of the ring has been dealt.
  int dealt = -1;

  DEVICE Digits& digits(int tile, Base of) const { return block.shared.digits[tile][of]; }

  static DEVICE void awaitTurn(int tile, Base own) { ptx::awaitSignal(1 + 2 * tile + own, THREADS); }
  static DEVICE void pass(int tile, Base own) { ptx::signal(2 + 2 * tile - own, THREADS); }

  template <class Visit>
  DEVICE void forEachTile(Visit visit) const {
#pragma unroll 1
    for (int tile = 0; tile < block.tiles; tile++) visit(tile);
  }

  // The same with code for each tile, in which its addresses are constants.
  template <class Visit>
  DEVICE void inBothTiles(Visit visit) const {
    static_assert(MAX_TILES == 2);
    visit(0);
    if (block.tiles > 1) visit(1);
  }

  template <Base Own>
  DEVICE void stepIn(int squarings, Factor factor) {
#pragma unroll 1
    for (int i = 0; i < squarings; i++) {
      inBothTiles([&](int tile) { multiply<Own>(tile, [](int, Residue x) { return square(x); }); });
    }
    forEachTile([&](int tile) {
      Residues y = fetched(tile, factor);
      multiply<Own>(tile, [&](int set, Residue x) { return product(x, y.sets[set]); });
    });
  }

  // Does a base's part of a multiplication. `times` gives the product for the accumulator's residue in a set.
  template <Base Own, class Times>
  DEVICE void multiply(int tile, Times times) {
    Residues n = block.shared.constants[tile].load(), before = Own == B ? view.load(digits(tile, B)) : Residues{};
    awaitTurn(tile, Own);
    Residues extended = extension.extend<Own>(view, digits(tile, Own == A ? B : A));
#pragma unroll
    for (int set = 0; set < SETS; set++) {
      const Prime& prime = extension.prime(set);
      if (Own == A) view.store(digits(tile, A), set, quotientDigits(prime, times(set, extended.sets[set]), n.sets[set]));
      else view.store(digits(tile, B), set, remainder(prime, times(set, before.sets[set]), extended.sets[set], n.sets[set]));
    }
    pass(tile, Own);
  }

  // Starts a factor on its way, so that it arrives during the squarings.
  DEVICE void fetch(Factor factor) {
    if (factor.kind == Factor::ONE) return;
    bool digit = factor.kind == Factor::DIGIT, hidden = digit && block.batch.secret;
    int position = factor.index + skew();
    if (hidden && position / RING != dealt) deal(position / RING);
    inBothTiles([&](int tile) {
      int place = factor.kind == Factor::X ? 0 : factor.index;
      if (hidden) place = block.ring() + position % RING;
      else if (digit) place = block.itemOfValue(tile, Seat::lane() / 4).publicEntry(factor.index);
      block.tables.fetch(block.shared.factors[tile], tile, place);
    });
  }

  // Blocks start at different places in their rings. If all dealt at once, they would wait for the card's memory.
  static DEVICE int skew() { return blockIdx.x % RING; }

  DEVICE void deal(int turn) {
    dealt = turn;
    int index = max(0, min(RING * turn + Seat::lane() - skew(), block.batch.digits - 1));
#pragma unroll 1
    for (int i = 0; i < block.tiles * TILE_VALUES; i++) {
      int tile = i / TILE_VALUES, value = i % TILE_VALUES;
      block.tables.deal(tile, value, block.batch.entries(), block.ring(), block.itemOfValue(tile, value).digit(index));
    }
  }

  DEVICE Residues fetched(int tile, Factor factor) const {
    if (factor.kind != Factor::ONE) return block.shared.factors[tile].load();
    Residues one;
#pragma unroll
    for (int set = 0; set < SETS; set++) one.sets[set] = {block.shared.bases.own(set).one, SQUARE ? 0 : block.shared.bases.own(set).one};
    return one;
  }

  // A whole number of a SQUARE is below 1.001 L^2, too long for the accumulator but not for a factor.
  // Its product with 1 is two values within their bounds.
  DEVICE void splitEntries() {
#pragma unroll 1
    for (int entry = 0; entry < 2; entry++) {
      set({Factor::ONE});
      step(0, {Factor::ENTRY, entry});
      save(entry);
    }
  }
};

template <>
constexpr bool SLIDES<Tiles> = true;

SCHEDULE_KERNEL(Tiles, THREADS, BLOCKS)
