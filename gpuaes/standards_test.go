package gpuaes

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// FIPS 197, appendix C.
func TestFIPS197(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		key := unhex(t, "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f")
		plaintext := unhex(t, "00112233445566778899aabbccddeeff")
		for size, want := range map[int]string{
			16: "69c4e0d86a7b0430d8cdb78070b4c55a", 24: "dda97ca4864cdfe06eaf70a0ec0d7191", 32: "8ea2b7ca516745bfeafc49904b496089",
		} {
			c, _ := newCipher(t, e, key[:size])
			got := make([]byte, BlockSize)
			require.NoError(t, c.EncryptBlocks(t.Context(), got, plaintext))
			assert.Equal(t, unhex(t, want), got)
			require.NoError(t, c.DecryptBlocks(t.Context(), got, got))
			assert.Equal(t, plaintext, got)
		}
	})
}

// SP 800-38A, appendices F.2 and F.5.
func TestSP80038A(t *testing.T) {
	examples := []struct{ key, cbc, ctr string }{
		{"2b7e151628aed2a6abf7158809cf4f3c",
			"7649abac8119b246cee98e9b12e9197d5086cb9b507219ee95db113a917678b273bed6b8e3c1743b7116e69e222295163ff1caa1681fac09120eca307586e1a7",
			"874d6191b620e3261bef6864990db6ce9806f66b7970fdff8617187bb9fffdff5ae4df3edbd5d35e5b4f09020db03eab1e031dda2fbe03d1792170a0f3009cee"},
		{"8e73b0f7da0e6452c810f32b809079e562f8ead2522c6b7b",
			"4f021db243bc633d7178183a9fa071e8b4d9ada9ad7dedf4e5e738763f69145a571b242012fb7ae07fa9baac3df102e008b0e27988598881d920a9e64f5615cd",
			"1abc932417521ca24f2b0459fe7e6e0b090339ec0aa6faefd5ccc2c6f4ce8e941e36b26bd1ebc670d1bd1d665620abf74f78a7f6d29809585a97daec58c6b050"},
		{"603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4",
			"f58c4c04d6e5f1ba779eabfb5f7bfbd69cfc4e967edb808d679f777bc6702c7d39f23369a9d9bacfa530e26304231461b2eb05e2c39be9fcda6c19078c6a9d1b",
			"601ec313775789a5b7a7f504bbf3d228f443e3ca4d62b59aca84e990cacaf5c52b0930daa23de94ce87017ba2d84988ddfc9c58db67aada613c2dd08457941a6"},
	}
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		plaintext := unhex(t, "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51"+
			"30c81c46a35ce411e5fbc1191a0a52eff69f2445df4f9b17ad2b417be66c3710")
		iv, counter := unhex(t, "000102030405060708090a0b0c0d0e0f"), unhex(t, "f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff")
		for _, example := range examples {
			c, _ := newCipher(t, e, unhex(t, example.key))
			got := make([]byte, len(plaintext))
			require.NoError(t, c.CTR(t.Context(), got, plaintext, counter, 0))
			assert.Equal(t, unhex(t, example.ctr), got)
			require.NoError(t, c.EncryptCBC(t.Context(), got, plaintext, iv))
			assert.Equal(t, unhex(t, example.cbc), got)
			require.NoError(t, c.DecryptCBC(t.Context(), got, got, iv))
			assert.Equal(t, plaintext, got)
		}
	})
}

// The GCM of SP 800-38D: test cases 1, 2, 4, 10 and 16 of McGrew and Viega's specification.
func TestSP80038D(t *testing.T) {
	const (
		zeros      = "00000000000000000000000000000000"
		key        = "feffe9928665731c6d6a8f9467308308"
		nonce      = "cafebabefacedbaddecaf888"
		additional = "feedfacedeadbeeffeedfacedeadbeefabaddad2"
		plaintext  = "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a721c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39"
	)
	examples := []struct{ key, nonce, plaintext, additional, ciphertext, tag string }{
		{zeros, zeros[:24], "", "", "", "58e2fccefa7e3061367f1d57a4e7455a"},
		{zeros, zeros[:24], zeros, "", "0388dace60b6a392f328c2b971b2fe78", "ab6e47d42cec13bdf53a67b21257bddf"},
		{key, nonce, plaintext, additional,
			"42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e091",
			"5bc94fbc3221a5db94fae95ae7121a47"},
		{key + key[:16], nonce, plaintext, additional,
			"3980ca0b3c00e841eb06fac4872a2757859e1ceaa6efd984628593b40ca1e19c7d773d00c144c525ac619d18c84a3f4718e2448b2fe324d9ccda2710",
			"2519498e80f1478f37ba55bd6d27618c"},
		{key + key, nonce, plaintext, additional,
			"522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662",
			"76fc6ece0f4e1768cddf8853bb2d551b"},
	}
	onEveryBackend(t, func(t *testing.T, e *Engine) {
		for _, x := range examples {
			c, _ := newCipher(t, e, unhex(t, x.key))
			got, err := c.Seal(t.Context(), nil, unhex(t, x.nonce), unhex(t, x.plaintext), unhex(t, x.additional))
			require.NoError(t, err)
			assert.Equal(t, unhex(t, x.ciphertext+x.tag), got)
			got, err = c.Open(t.Context(), got[:0], unhex(t, x.nonce), got, unhex(t, x.additional))
			require.NoError(t, err)
			assert.Equal(t, unhex(t, x.plaintext), got)
		}
	})
}
