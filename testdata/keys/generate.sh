#!/bin/sh
# Makes the files beside it. They are test keys: public, weak, and fit for nothing else.
set -eu
cd "$(dirname "$0")"
rm -f test-*
pass="-passout pass:sesame"

openssl genrsa -out test-pkcs8.pem 1024
key="-in test-pkcs8.pem"
openssl rsa $key -traditional -out test-pkcs1.pem
openssl rsa $key -traditional -outform DER -out test-pkcs1.der
openssl pkcs8 $key -topk8 -nocrypt -outform DER -out test-pkcs8.der
openssl rsa $key -traditional -aes128 $pass -out test-locked-pkcs1.pem
openssl pkcs8 $key -topk8 $pass -out test-locked-pkcs8.pem
openssl pkcs8 $key -topk8 $pass -v2 des3 -v2prf hmacWithSHA512 -outform DER -out test-locked-pkcs8.der
openssl pkcs8 $key -topk8 $pass -scrypt -scrypt_N 16 -out test-locked-scrypt.pem
openssl pkcs8 $key -topk8 $pass -v1 PBE-SHA1-3DES -out test-other-pbes1.pem

openssl rsa $key -pubout -out test-public.pem
openssl rsa $key -RSAPublicKey_out -outform DER -out test-public-pkcs1.der
openssl req -x509 -key test-pkcs8.pem -subj "/CN=test key" -out test-public-certificate.pem
openssl x509 -in test-public-certificate.pem -outform DER -out test-public-certificate.der
openssl pkcs12 -export -inkey test-pkcs8.pem -nocerts $pass -out test-locked-alone.p12
p12="openssl pkcs12 -export -inkey test-pkcs8.pem -in test-public-certificate.pem"
$p12 $pass -out test-locked-modern.p12
$p12 $pass -legacy -out test-locked-legacy.p12
$p12 -passout pass: -out test-empty-passphrase.p12
openssl req -x509 -key test-pkcs8.pem -subj "/CN=test key" -set_serial -77 -out test-public-negative-serial.pem

cp test-pkcs1.pem test-openssh
cp test-pkcs1.pem test-locked-openssh
ssh-keygen -q -p -N "" -f test-openssh
ssh-keygen -q -p -N sesame -a 1 -f test-locked-openssh
ssh-keygen -y -f test-openssh >test-public-openssh

openssl ecparam -name prime256v1 -genkey -out test-other-ec.pem
openssl genpkey -algorithm ED448 -aes128 -pass pass:sesame -out test-other-ed448.pem
openssl genpkey -quiet -algorithm RSA -pkeyopt rsa_keygen_bits:1024 -pkeyopt rsa_keygen_pubexp:0x100000001 -out test-other-exponent.pem
pss="openssl genpkey -quiet -algorithm RSA-PSS -pkeyopt rsa_keygen_bits:1024"
$pss -out test-other-pss.pem
$pss -pkeyopt rsa_pss_keygen_md:sha384 -pkeyopt rsa_pss_keygen_mgf1_md:sha384 -pkeyopt rsa_pss_keygen_saltlen:40 -out test-other-pss-sha384.pem
$pss -pkeyopt rsa_pss_keygen_md:sha384 -pkeyopt rsa_pss_keygen_mgf1_md:sha1 -out test-other-pss-mixed.pem
ssh-keygen -q -t ed25519 -N "" -C "test key" -f test-other-ed25519
chmod 644 test-*
