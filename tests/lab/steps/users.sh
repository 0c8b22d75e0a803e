# shellcheck shell=bash
# Logins for the nodes; etc/sudoers says what each may do. Only root and system accounts are kept from the machine.
awk -F: -v OFS=: '$1 == "root" { $6 = "/run/lab/home/root" } $3 < 1000 || $1 == "nobody"' /etc/passwd >passwd
cat passwd >/etc/passwd
awk -F: '{ print $1 ":*:19000::::::" }' passwd >/etc/shadow
chmod 440 /etc/sudoers /etc/sudoers-rs
mkdir -p home/root

password=$(openssl passwd -6 lab-password)
for user in deploy pwsudo cshuser nosudo ttysudo onecommand noisy nosh; do
    useradd --no-log-init --no-user-group --gid users --create-home --skel /run/sshd --base-dir /run/lab/home \
        --shell /bin/bash --password "$password" "$user"
done
usermod --shell /bin/tcsh cshuser
usermod --shell /usr/sbin/nologin nosh
cat >home/noisy/.bashrc <<'END'
printf 'Welcome to the lab'
printf 'quota: no newline' >&2
END
