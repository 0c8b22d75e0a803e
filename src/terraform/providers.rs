//! The resource types that are machines, or pools of them, and the attributes that tell which.

use crate::config::terraform::MachineType;

const AWS_NAMES: &str = "tags.Name private_dns public_dns";
const AWS_ADDRESSES: &str = "private_ip public_ip ipv6_addresses";
const GOOGLE_ADDRESSES: &str = "network_interface.network_ip network_interface.access_config.nat_ip \
    network_interface.ipv6_address network_interface.ipv6_access_config.external_ipv6";

pub fn machine_type(kind: &str) -> Option<MachineType> {
    let (id, names, addresses) = match kind {
        "aws_instance" => ("id", AWS_NAMES, AWS_ADDRESSES),
        "aws_spot_instance_request" => ("spot_instance_id", AWS_NAMES, AWS_ADDRESSES),
        "aws_lightsail_instance" => ("id", "name", "private_ip_address public_ip_address ipv6_addresses"),
        "azurerm_linux_virtual_machine" | "azurerm_windows_virtual_machine" => {
            ("virtual_machine_id", "computer_name name", "private_ip_address private_ip_addresses public_ip_address")
        }
        "azurerm_virtual_machine" => ("id", "os_profile.computer_name name", ""),
        "digitalocean_droplet" => ("id", "name", "ipv4_address ipv4_address_private ipv6_address"),
        "exoscale_compute_instance" => {
            ("id", "name reverse_dns", "public_ip_address network_interface.ip_address ipv6_address")
        }
        "exoscale_compute" => ("id", "hostname name display_name", "ip_address ip6_address"),
        "google_compute_instance"
        | "google_compute_instance_from_template"
        | "google_compute_instance_from_machine_image" => ("instance_id", "name hostname", GOOGLE_ADDRESSES),
        "hcloud_server" => ("id", "name", "ipv4_address network.ip ipv6_address"),
        "libvirt_domain" => ("id", "network_interface.hostname name", "network_interface.addresses"),
        "openstack_compute_instance_v2" => {
            ("id", "name", "access_ip_v4 network.fixed_ip_v4 access_ip_v6 network.fixed_ip_v6")
        }
        "proxmox_vm_qemu" => ("smbios.uuid", "name", "default_ipv4_address ssh_host default_ipv6_address"),
        "proxmox_lxc" => ("id", "hostname", "network.ip network.ip6"),
        "proxmox_lxc_guest" => ("id", "name", "network.ipv4_address network.ipv6_address"),
        "proxmox_virtual_environment_vm" => {
            ("smbios.uuid", "name", "initialization.ip_config.ipv4.address ipv4_addresses ipv6_addresses")
        }
        "proxmox_virtual_environment_container" => (
            "id",
            "initialization.hostname",
            "initialization.ip_config.ipv4.address initialization.ip_config.ipv6.address",
        ),
        "proxmox_vm"
        | "proxmox_cloned_vm"
        | "proxmox_virtual_environment_vm2"
        | "proxmox_virtual_environment_cloned_vm" => ("id", "name", ""),
        "vsphere_virtual_machine" => {
            ("uuid", "name clone.customize.linux_options.host_name", "default_ip_address guest_ip_addresses")
        }
        _ => return None,
    };
    let words = |text: &str| text.split_whitespace().map(String::from).collect();
    Some(MachineType { id: id.into(), names: words(names), addresses: words(addresses) })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloud {
    Aws,
    Other,
}

/// Attribute paths of a resource that makes machines which the state does not list.
pub struct PoolType {
    pub cloud: Cloud,
    /// What its members' facts call it.
    pub names: &'static [&'static str],
    /// What its members' names start with.
    pub prefixes: &'static [&'static str],
    pub member_ids: &'static [&'static str],
}

pub fn pool_type(kind: &str) -> Option<PoolType> {
    let (names, prefixes, member_ids): (&[_], &[_], &[_]) = match kind {
        "aws_autoscaling_group" => (&["name"], &[], &[]),
        "aws_eks_node_group" => (&["resources.autoscaling_groups.name"], &[], &[]),
        "aws_spot_fleet_request" | "aws_ec2_fleet" => (&[], &[], &["fleet_instance_set.instance_ids"]),
        "google_compute_instance_group_manager" | "google_compute_region_instance_group_manager" => {
            (&["name"], &["base_instance_name"], &[])
        }
        "azurerm_linux_virtual_machine_scale_set"
        | "azurerm_windows_virtual_machine_scale_set"
        | "azurerm_orchestrated_virtual_machine_scale_set"
        | "azurerm_virtual_machine_scale_set" => (
            &["name"],
            &[
                "computer_name_prefix",
                "os_profile.computer_name_prefix",
                "os_profile.linux_configuration.computer_name_prefix",
            ],
            &[],
        ),
        "digitalocean_droplet_autoscale" => (&[], &["name"], &[]),
        "exoscale_instance_pool" => (&[], &[], &["instances.id", "virtual_machines"]),
        _ => return None,
    };
    let cloud = if kind.starts_with("aws_") { Cloud::Aws } else { Cloud::Other };
    Some(PoolType { cloud, names, prefixes, member_ids })
}

/// By its name alone: `linode_instance` and `nutanix_virtual_machine`, but not `aws_db_instance`.
pub fn looks_like_machine(kind: &str) -> bool {
    const MACHINES: [&str; 12] = [
        "instance",
        "server",
        "vm",
        "machine",
        "virtualmachine",
        "lxc",
        "vps",
        "droplet",
        "metal",
        "compute",
        "guest",
        "qemu",
    ];
    const SERVICES: [&str; 32] = [
        "api",
        "apigee",
        "backup",
        "bigtable",
        "cache",
        "cluster",
        "connect",
        "database",
        "db",
        "directory",
        "dns",
        "filestore",
        "fusion",
        "kafka",
        "ldap",
        "looker",
        "mariadb",
        "memcache",
        "mongodb",
        "mssql",
        "mysql",
        "notebook",
        "postgresql",
        "rdb",
        "rds",
        "redis",
        "replication",
        "resource",
        "sfn",
        "spanner",
        "sql",
        "transfer",
    ];
    let is_version = |word: &&str| word.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
    let words: Vec<&str> = kind.split('_').skip(1).filter(|word| !is_version(word)).collect();
    // Other providers' containers hold one program, or files.
    let is_system_container = matches!(kind, "lxd_container" | "incus_container" | "lxc_container");
    let ends_as_machine =
        words.last().is_some_and(|last| MACHINES.contains(last)) || words.ends_with(&["metal", "device"]);
    is_system_container || (ends_as_machine && !words.iter().any(|word| SERVICES.contains(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machines_of_other_providers_are_told_from_managed_services() {
        let machines = "linode_instance oci_core_instance scaleway_instance_server nutanix_virtual_machine_v2 \
            xenorchestra_vm vcd_vapp_vm equinix_metal_device lxd_instance ovirt_vm lxd_container harvester_virtualmachine";
        let others = "aws_db_instance google_sql_database_instance azurerm_postgresql_flexible_server aws_s3_bucket \
            aws_iam_instance_profile aws_sfn_state_machine azurerm_virtual_machine_extension hcloud_server_network \
            docker_container azurerm_storage_container";
        for kind in machines.split(' ') {
            assert!(looks_like_machine(kind), "{kind}");
        }
        for kind in others.split(' ') {
            assert!(!looks_like_machine(kind), "{kind}");
        }
    }
}
