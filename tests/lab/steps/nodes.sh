# shellcheck shell=bash
# One sshd answers for every node, each on a loopback address of its own. Names in a dmz resolve only on the bastion.
# shellcheck source=tests/lab/steps/sshd.sh
source "${BASH_SOURCE%/*}/sshd.sh"

mkdir ssh
install -d -m 1777 nodes
for key in id_ed25519 node_key bastion_key; do
    ssh-keygen -q -t ed25519 -N '' -C lab -f "ssh/$key"
done
cat >/etc/ssh/ssh_known_hosts <<END
[bastion.lab.test]:2200 $(cat ssh/bastion_key.pub)
*,![bastion.lab.test]:2200 $(cat ssh/node_key.pub)
END

# Spare nodes, which PuppetDB does not know, follow the fleet.
printf '%s spare production\n' spare{001..200}.lab.test spare{001..999}.dmz.test spare1000.dmz.test |
    awk '{ print "127.9." int(NR / 250) "." NR % 250 + 1, $0 }' | cat fleet.txt - >nodes.txt
cut -d ' ' -f 1,2 nodes.txt | cat /etc/hosts - >ssh/bastion-hosts
grep -vF .dmz. ssh/bastion-hosts >/etc/hosts

start_nodes nodes true 22
start_nodes without-puppet 'mount --bind /dev/null /usr/bin/puppet && mount --bind /dev/null /run/lab/bin/puppet' 2201
start_sshd bastion 'mount --bind /run/lab/ssh/bastion-hosts /etc/hosts' \
    -h /run/lab/ssh/bastion_key -o ListenAddress=127.0.0.2:2200
