# shellcheck shell=bash
# A CA and what it signs, with keys in the PKCS#1 form that Puppet writes.
mkdir ssl
cd ssl || exit
openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj '/CN=Puppet CA: lab' -keyout ca.key -out ca.pem

issue() {
    local file=$1 common_name=$2 extension=$3
    openssl genrsa -traditional -out "$file.key" 2048
    openssl req -new -key "$file.key" -subj "/CN=$common_name" -out "$file.csr"
    openssl x509 -req -in "$file.csr" -days 365 -CA ca.pem -CAkey ca.key -extfile <(echo "$extension") -out "$file.pem"
}
issue server puppetdb.lab.test subjectAltName=DNS:puppetdb.lab.test
issue cn-only puppetdb.lab.test basicConstraints=CA:FALSE
issue client operator subjectAltName=DNS:operator
chmod 644 ./*
