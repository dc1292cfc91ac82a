"""Leaves and two spines that route with the kernel's ECMP. A leaf's ports are those of an Open vSwitch bridge.

Every cable passes through a patch panel, which no agent watches. There it can be unplugged, moved or made lossy."""
import os
from dataclasses import dataclass
from pathlib import Path

from system import Node, run

MTU = 4200
# Low enough that the links, and not the two cores, set the job's pace.
UPLINK_RATE, HOST_RATE = "20mbit", "40mbit"
SERVER = "172.31.0.1"


@dataclass
class End:
    node: Node
    port: str

    @property
    def socket(self) -> str:
        return f"{self.node.name}-{self.port}"

    @property
    def id(self) -> str:
        return f"port/{self.node.name}/{self.port}"


@dataclass
class Cable:
    bridge: str
    lower: End
    upper: End

    @property
    def id(self) -> str:
        return "link/" + "~".join(sorted(f"{end.node.name}:{end.port}" for end in (self.lower, self.upper)))


class Fabric:
    def __init__(self, hosts: list[Node], scratch: Path, leaves: int = 2) -> None:
        self.hosts = hosts
        self.leaves = [Node(f"leaf{number + 1}", scratch) for number in range(leaves)]
        self.spines = [Node(f"spine{number}", scratch) for number in (1, 2)]
        self.panel = Node("panel", scratch)
        self.management: dict[str, str] = {}
        self.cables: list[Cable] = []
        run("ip", "-batch", "-", text=f"link set lo up\nlink add management up type bridge\naddress add {SERVER}/24 dev management\n")
        for node in (*hosts, *self.switches, self.panel):
            node.sysctl(ipv6__conf__default__disable_ipv6=1, ipv4__conf__default__rp_filter=0, ipv4__conf__all__rp_filter=0)
        for node in (*hosts, *self.switches):
            self.manage(node)
        # Neighbours in the job's ring are on different leaves.
        self.host_cables = [self.lay(End(host, "eth0"), End(self.leaves[i % leaves], f"swp{i // leaves + 1}")) for i, host in enumerate(hosts)]
        self.uplinks = [self.lay(End(leaf, f"swp{11 + s}"), End(spine, f"swp{1 + number}"))
                        for number, leaf in enumerate(self.leaves) for s, spine in enumerate(self.spines)]
        for i, host in enumerate(hosts):
            host.ip(f"address add {self.address(i)}/24 dev eth0", f"route add 10.0.0.0/8 via 10.{i % leaves + 1}.0.254")
            self.shape(End(host, "eth0"), HOST_RATE, "8m")
        for s, spine in enumerate(self.spines):
            spine.sysctl(ipv4__ip_forward=1)
            for leaf in range(1, leaves + 1):
                spine.ip(f"address add 10.{leaf}.{11 + s}.2/30 dev swp{leaf}", f"route add 10.{leaf}.0.0/24 via 10.{leaf}.{11 + s}.1")
        for number, node in enumerate(self.leaves, 1):
            self.make_leaf(number, node)
        # Open vSwitch's socket cannot hold a deep queue, so an uplink's speed is set where the kernel hands it a packet.
        for cable in self.uplinks:
            self.shape(End(cable.lower.node, cable.lower.port.replace("swp", "vlan")), UPLINK_RATE, "8m")

    @property
    def switches(self) -> list[Node]:
        return self.leaves + self.spines

    def address(self, host: int) -> str:
        return f"10.{host % len(self.leaves) + 1}.0.{host + 1}"

    def manage(self, node: Node) -> None:
        self.management[node.name] = f"172.31.0.{10 + len(self.management)}"
        run("ip", "link", "add", node.name, "up", "master", "management", "type", "veth", "peer", "mgmt0", "netns", node.pid)
        node.ip(f"address add {self.management[node.name]}/24 dev mgmt0", "link set mgmt0 up")

    def lay(self, lower: End, upper: End) -> Cable:
        cable = Cable(f"cable{len(self.cables)}", lower, upper)
        # The mask lets LLDP through.
        self.panel.ip(f"link add {cable.bridge} up mtu {MTU} type bridge group_fwd_mask 0x4000 mcast_snooping 0 ageing_time 0")
        for end in (lower, upper):
            run("ip", "link", "add", end.port, "mtu", MTU, "netns", end.node.pid, "type", "veth", "peer", end.socket, "mtu", MTU, "netns", self.panel.pid)
            end.node.run("ethtool", "-K", end.port, "tx", "off", "tso", "off", "gso", "off")
            end.node.ip(f"link set {end.port} up")
            self.panel.ip(f"link set {end.socket} master {cable.bridge} up")
        self.cables.append(cable)
        return cable

    def make_leaf(self, number: int, leaf: Node) -> None:
        folders = {f"OVS_{kind}DIR": str(leaf.folder) for kind in ("RUN", "LOG", "DB", "SYSCONF")}
        leaf.run("ovsdb-tool", "create", leaf.folder / "conf.db", os.environ["OVS_SCHEMA"])
        leaf.start("ovsdb", "ovsdb-server", leaf.folder / "conf.db", "--remote=punix:db.sock", environment=folders)
        control = ["ovs-vsctl", "--retry", "--timeout=30", f"--db=unix:{leaf.folder}/db.sock"]
        leaf.run(*control, "--no-wait", "init", "--", "set", "Open_vSwitch", ".", "other_config:n-handler-threads=1", "other_config:n-revalidator-threads=1")
        leaf.start("vswitchd", "nice", "-n", "-15", "ovs-vswitchd", f"unix:{leaf.folder}/db.sock", "--disable-system", environment=folders)
        ports = {end.port: int(end.port[3:]) if int(end.port[3:]) > 10 else 1 for cable in self.cables for end in (cable.lower, cable.upper) if end.node is leaf}
        steps = ["add-br br0 -- set bridge br0 datapath_type=netdev"]
        steps += [f"add-port br0 {port} tag={vlan}" for port, vlan in ports.items()]
        steps += [f"add-port br0 vlan{vlan} tag={vlan} -- set interface vlan{vlan} type=internal mtu_request={MTU}" for vlan in set(ports.values())]
        steps += [f'--id=@sflow create sflow agent=mgmt0 target="{SERVER}:6343" sampling=8 polling=5 header=128',
                  f'--id=@ipfix create ipfix targets="{SERVER}:4739" sampling=1024 cache_active_timeout=10 cache_max_flows=256 other_config:enable-input-sampling=false',
                  "set bridge br0 sflow=@sflow ipfix=@ipfix"]
        leaf.run(*control, *" -- ".join(steps).split())
        leaf.sysctl(ipv4__ip_forward=1, ipv4__fib_multipath_hash_policy=1)
        # The kernel gets each frame of a port too, and must leave it to the bridge.
        leaf.sysctl(**{f"ipv4__conf__{port}__forwarding": 0 for port in ports})
        leaf.ip(*(f"link set {port} arp off" for port in ports), *(f"link set vlan{vlan} up" for vlan in (1, 11, 12)),
                f"address add 10.{number}.0.254/24 dev vlan1", *(f"address add 10.{number}.{vlan}.1/30 dev vlan{vlan}" for vlan in (11, 12)))
        self.route(leaf, 11, 12)

    def route(self, leaf: Node, *uplinks: int) -> None:
        number = self.leaves.index(leaf) + 1
        hops = " ".join(f"nexthop via 10.{number}.{vlan}.2" for vlan in uplinks)
        leaf.ip(*(f"route replace 10.{other}.0.0/24 {hops}" for other in range(1, len(self.leaves) + 1) if other != number))

    @staticmethod
    def shape(end: End, rate: str, queue: str) -> None:
        end.node.run("tc", "qdisc", "replace", "dev", end.port, "root", "tbf", "rate", rate, "burst", "16k", "limit", queue)

    def plug(self, cable: Cable, plugged: bool) -> None:
        self.panel.ip(*(f"link set {end.socket} {'up' if plugged else 'down'}" for end in (cable.lower, cable.upper)))

    def swap(self, one: Cable, other: Cable) -> None:
        for cable in (one, other):
            self.plug(cable, False)
        one.upper, other.upper = other.upper, one.upper
        for cable in (one, other):
            self.panel.ip(f"link set {cable.upper.socket} master {cable.bridge}")
            self.plug(cable, True)
        # A real switch forgets the addresses of a port that goes down.
        leaf = one.upper.node
        leaf.run("sh", "-c", "ovs-appctl -t $PWD/ovs-vswitchd.*.ctl fdb/flush")

    def lose(self, sender: End, percent: int) -> None:
        self.panel.run("nft", "-f", "-", text=f"""table netdev loss {{ chain cable {{
            type filter hook ingress device "{sender.socket}" priority 0
            numgen random mod 100 < {percent} drop
        }}; }}\n""")
