package figures

const (
	fullCard    = "--counts full --runs 3 "
	settledAuto = "--strategies auto --settle 300ms --runs 31"
	// encryptions fill an H100 several times over.
	encryptions = "paillier --bits 2048,3072 --rows 101376 --ops encrypt --strategies tensor --runs 3 --limit 10s"
	// Without IFMA, an engine chooses between AVX2 and the portable multiplier.
	withoutIFMA = "GODEBUG=cpu.avx512f=off"
)

var loneCalls = goBenchmark("internal/cpu", "Lone//(odd|inverse|gcd|rsa)", "-cpu=1", "-benchtime=2s")

// Parts lists all that the manual reports.
var Parts = []Part{
	{Name: "latency", About: "one exponentiation", Commands: []Command{
		montbench("modexp --bits 512,1024,2048,3072,4096,8192 --counts 1 --form ints,secret --strategies fine,cpu-auto,gmp,math/big --settle 200ms --runs 7"),
	}},
	{Name: "tensor", About: "a full card, on Tensor", Commands: []Command{
		montbench("modexp " + fullCard + "--bits 512,1024,2048,3072,4096,6144,8192 --modulus one,each --strategies tensor"),
		montbench("modexp " + fullCard + "--bits 2048 --modulus one,each --form ints --strategies tensor"),
		montbench("modexp " + fullCard + "--bits 1024,2048,4096 --modulus one --form secret --strategies tensor"),
		montbench("modexp " + fullCard + "--bits 2048,4096 --modulus each --form secret --strategies tensor"),
		montbench(encryptions),
		montbench(encryptions + " --capability 8.0"),
		montbench("modexp " + fullCard + "--bits 4096,6144,8192 --modulus square --strategies tensor"),
		montbench("modexp " + fullCard + "--bits 4096 --modulus square --one-exponent --strategies tensor"),
	}},
	{Name: "words", About: "a full card on Warp and Coarse, and all cores of its host", Commands: []Command{
		montbench("modexp " + fullCard + "--bits 512,1024,2048,4096,6144,8192 --strategies warp"),
		montbench("modexp " + fullCard + "--bits 256,512,1024,2048,4096 --strategies coarse --limit 5s"),
		montbench("modexp " + fullCard + "--bits 1024,2048,4096,8192 --strategies cpu-auto --settle 0"),
		montbench("modexp " + fullCard + "--bits 1024,2048,4096,8192 --strategies gmp,math/big --limit 10s"),
		montbench("modmul --bits 2048 --counts full --runs 9 --modulus one,each --strategies gpu-auto --settle 1s"),
	}},
	{Name: "between", About: "every strategy against the size of a batch", Commands: []Command{
		montbench("modexp --counts 1,8,64,1024,4096,32768 --strategies auto,coarse,warp,fine,tensor,cpu-coarse,cpu-fine,gmp --runs 3 --limit 1s --settle 1s"),
		// At each pair of neighbours a kernel's wave is full, and one more item begins another.
		montbench("modexp --bits 2048 --counts 132,264,512,1056,1057,1536,2048,2112,2113,3168,4224,4225,6000,8192,8448,8449,12000,16896,16897,25344,25345,50688 " +
			"--strategies auto,fine,tensor --runs 3 --settle 300ms"),
		montbench("modexp --bits 1024,4096 --counts 256,512,2048,8192,16897 --strategies auto,fine,tensor --runs 3 --settle 300ms"),
	}},
	{Name: "middling", About: "jobs of about a thousand items", Commands: []Command{
		montbench("modexp --bits 2048 --counts 1024,2048,4096 --modulus one --form packed,secret " + settledAuto),
		montbench("rsa --bits 2048 --counts 1000 --callers 0 --openssl=false " + settledAuto),
		montbench("paillier --bits 2048 --rows 1000 --ops encrypt,decrypt " + settledAuto),
	}},
	{Name: "shapes", About: "batches that are not uniform, and GCDs", Commands: []Command{
		montbench("shapes --settle 1s --runs 5"),
		montbench("gcd --runs 3"),
	}},
	{Name: "rsa", About: "RSA decryption", Commands: []Command{
		montbench("rsa --counts 1,256 --callers 0 --strategies fine,cpu-auto --settle 200ms --openssl=false --runs 21"),
		montbench("rsa --counts 524288 --callers 0 --strategies tensor --runs 3"),
	}},
	{Name: "serve", About: "many callers with one item each", Commands: []Command{
		montbench("serve --settle 0"),
	}},
	{Name: "vectors", About: "vectors, fixed bases and multi-exponentiation", Commands: []Command{
		montbench("ops --settle 1s --runs 3"),
	}},
	{Name: "paillier", About: "Paillier", Commands: []Command{
		montbench("paillier --strategies tensor,cpu-auto,gmp --runs 3"),
	}},
	{Name: "python", About: "Python beside Go", Commands: []Command{
		pythonScript("speed.py --runs 3"),
		montbench("paillier --bits 2048 --rows 1000000 --ops encrypt,decrypt --strategies auto --settle 1s --limit 10s --runs 3"),
	}},
	{Name: "protocols", About: "the steps of boosting and regression, from Python", Commands: []Command{
		pythonScript("speed_protocols.py --runs 3"),
	}},
	{Name: "primes", About: "safe primes and factoring", Commands: []Command{
		montbench("prime --ops safe --bits 2048 --strategies auto --openssl 0 --runs 31"),
		montbench("prime --ops safe --bits 2048 --strategies cpu-auto --runs 5"),
		montbench("prime --ops factor --factor-bits 80 --counts 1024 --strategies auto --runs 1"),
		montbench("prime --ops factor --factor-bits 80 --counts 131072 --strategies auto --baselines=false --settle 0 --runs 1"),
	}},
	{Name: "curves", About: "elliptic curves", Commands: []Command{
		montbench("prime --ops stage1,ecm --counts 67584 --strategies gpu-auto --settle 0 --runs 1"),
		montbench("prime --ops stage1,ecm --ecm-bits 3000 --counts 16896 --strategies gpu-auto --settle 0 --runs 1"),
	}},
	{Name: "aes", About: "AES", Commands: []Command{
		montbench("aes --mode ctr,gcm,cbc --backends cuda,opencl,cpu --runs 5"),
	}},
	{Name: "schedules", About: "the schedules of tasks", Commands: []Command{
		montbench("sched --counts 4096,65536,262144,1048576 --runs 5"),
	}},
	{Name: "timing", About: "the timing test of secrets", Commands: []Command{
		goBenchmark("montgomery", "FixedAgainstRandom$//fine", "-benchtime=3s"),
		// These calls are long, and so many are needed to show a small difference.
		goBenchmark("montgomery", "FixedAgainstRandom$//(coarse|warp|tensor)", "-benchtime=500x"),
	}},
	{Name: "load", About: "small calls on a busy card, and the driver's own memory", Commands: []Command{
		goBenchmark("montgomery", "SmallCallsUnderLoad", "-benchtime=2s"),
		goBenchmark("internal/gpu", "KernelStacks", "-benchtime=1x"),
	}},
	{Name: "start", About: "a program's first call", Commands: []Command{
		goBenchmark("montgomery", "FirstCall", "-benchtime=1x").with("CUDA_CACHE_DISABLE=1"),
	}},
	{Name: "pipes", About: "how busy Tensor keeps the pipes, which needs Nsight Compute", Commands: []Command{
		profiled("modulus=one", "modexp --bits 2048 --counts 25344 --strategies tensor --modulus one --runs 1"),
		profiled("modulus=each", "modexp --bits 2048 --counts 16896 --strategies tensor --modulus each --runs 1"),
	}},
	{Name: "soak", About: "all operations at once, with every result checked", Commands: []Command{
		verbatim("montbench verify --soak --results 1000000000 --distinct 10000000 --duration 8m"),
	}},

	{Name: "avx2", About: "one core with AVX2", OnCPU: true, Commands: []Command{
		goBenchmark("internal/cpu", "Ratio$/auto", "-cpu=1", "-benchtime=2s").with(withoutIFMA),
		goBenchmark("internal/cpu", "RatioOfPairs/auto", "-cpu=1", "-benchtime=2s").with(withoutIFMA),
		goBenchmark("internal/cpu", "RatioOfRSA//auto", "-cpu=1", "-benchtime=1s").with(withoutIFMA),
		loneCalls.with(withoutIFMA),
	}},
	{Name: "ifma", About: "one core with AVX-512 IFMA", OnCPU: true, Commands: []Command{
		// This comes first, since it fails on a processor without IFMA.
		goBenchmark("internal/cpu", "RatioOfPairs/ifma", "-cpu=1", "-benchtime=2s"),
		goBenchmark("internal/cpu", "Ratio$/auto", "-cpu=1", "-benchtime=2s"),
		goBenchmark("internal/cpu", "RatioOfRSA//auto", "-cpu=1", "-benchtime=1s"),
		loneCalls,
	}},
	{Name: "timing-cpu", About: "the timing test of secrets on the CPU", OnCPU: true, Commands: []Command{
		goBenchmark("montgomery", "FixedAgainstRandomOnCPU", "-cpu=1", "-benchtime=2s"),
	}},
	{Name: "python-cpu", About: "Python on one core, beside gmpy2", OnCPU: true, Commands: []Command{
		pythonScript("speed.py --one-core --floats 600 --powers 600 --gmpy2"),
	}},
}
