# shellcheck shell=bash
# A Puppet Server on puppet.lab.test, whose CA is the lab's. It signs names in lab.test, and no others, unasked.
# Facts, catalogs and reports go to the scratch PuppetDB.
# shellcheck source=tests/lab/steps/servers.sh
source "${BASH_SOURCE%/*}/servers.sh"

mkdir -p puppetserver/code/environments/production
cd puppetserver || exit
cp -r /etc/lab/puppetserver/. /etc/puppet/puppetserver/{conf.d,services.d} .
sed -i -E "s,(conf-dir:) .*,\1 $PWD,; s,(code|var|run|log)-dir: .*,\1-dir: $PWD/\1,; s,/var/lib/puppetserver,$PWD/var,
    s,(logging-config:) .*,\1 /etc/lab/logback.xml,; /access-log-config/d" conf.d/*.conf
echo 'jruby-puppet.max-active-instances: 1' >conf.d/lab.conf

touch revoked.txt
echo 01 >crl-number.txt
openssl ca -gencrl -config crl.cnf -cert ../ssl/ca.pem -keyfile ../ssl/ca.key -out crl.pem
puppetserver ca import --config puppet.conf --cert-bundle ../ssl/ca.pem --private-key ../ssl/ca.key --crl-chain crl.pem

java "${java_options[@]}" -XX:-UsePerfData -Djruby.lib=/usr/share/jruby/lib \
    -jar /usr/share/puppetserver/puppetserver.jar --config conf.d --bootstrap-config services.d &
until curl -sf --cacert ../ssl/ca.pem https://puppet.lab.test:8140/status/v1/simple; do
    kill -0 $!
    ((SECONDS < 600))
    sleep 1
done
