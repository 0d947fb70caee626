//! Where the ERC-8004 registries of the known chains are.

use alloy_primitives::{Address, address};

/// Identity, reputation and validation. The last has no confirmed deployment, but an address
/// without a contract only stays silent.
const MAINNET: [Address; 3] = [
    address!("8004A169FB4a3325136EB29fA0ceB6D2e539a432"),
    address!("8004BAa17C55a88189AE136b182e5fdA19dE9b63"),
    address!("8004Cc8439f36fd5F9F049D9fF86523Df6dAAB58"),
];
const TESTNET: [Address; 3] = [
    address!("8004A818BFB912233c491871b3d84c89A494BD9e"),
    address!("8004B663056A597Dffe9eCcC1965A193B7388713"),
    address!("8004Cb1BF31DAf7788923b405b754f57acEB4272"),
];

pub struct Deployment {
    pub chain_id: i64,
    pub name: &'static str,
    pub registries: [Address; 3],
    /// The earliest that any source gives, or 0 where none is known.
    pub start_block: i64,
}

const fn deployment(chain_id: i64, name: &'static str, registries: [Address; 3], start_block: i64) -> Deployment {
    Deployment { chain_id, name, registries, start_block }
}

const KNOWN: [Deployment; 50] = [
    deployment(1, "Ethereum", MAINNET, 24_339_871),
    deployment(10, "Optimism", MAINNET, 147_514_947),
    deployment(56, "BSC", MAINNET, 79_027_268),
    deployment(100, "Gnosis", MAINNET, 44_505_010),
    deployment(137, "Polygon", MAINNET, 82_458_484),
    deployment(143, "Monad", MAINNET, 52_952_790),
    deployment(196, "XLayer", MAINNET, 51_947_237),
    deployment(1088, "Metis", MAINNET, 22_161_525),
    deployment(1776, "Injective", MAINNET, 0),
    deployment(1868, "Soneium", MAINNET, 19_710_954),
    deployment(2345, "GOAT", MAINNET, 10_129_146),
    deployment(2741, "Abstract", MAINNET, 39_596_871),
    deployment(4326, "MegaETH", MAINNET, 7_833_805),
    deployment(4663, "Robinhood Chain", MAINNET, 0),
    deployment(5000, "Mantle", MAINNET, 91_333_846),
    deployment(8453, "Base", MAINNET, 41_663_783),
    deployment(16_661, "0G", MAINNET, 0),
    deployment(42_161, "Arbitrum", MAINNET, 428_895_443),
    deployment(42_220, "Celo", MAINNET, 58_396_724),
    deployment(43_114, "Avalanche", MAINNET, 77_389_000),
    deployment(45_056, "Billions", MAINNET, 0),
    deployment(59_144, "Linea", MAINNET, 28_662_553),
    deployment(167_000, "Taiko", MAINNET, 4_305_747),
    deployment(534_352, "Scroll", MAINNET, 29_432_417),
    deployment(1_187_947_933, "SKALE Base", MAINNET, 689_195),
    deployment(97, "BSC testnet", TESTNET, 77_785_485),
    deployment(296, "Hedera testnet", TESTNET, 0),
    deployment(1439, "Injective testnet", TESTNET, 0),
    deployment(1946, "Soneium Minato", TESTNET, 0),
    deployment(1952, "XLayer testnet", TESTNET, 0),
    deployment(5003, "Mantle Sepolia", TESTNET, 34_586_937),
    deployment(6343, "MegaETH testnet", TESTNET, 0),
    deployment(6913, "Billions testnet", TESTNET, 0),
    deployment(10_143, "Monad testnet", TESTNET, 10_391_697),
    deployment(11_124, "Abstract testnet", TESTNET, 0),
    deployment(16_602, "0G Galileo", TESTNET, 0),
    deployment(43_113, "Avalanche Fuji", TESTNET, 0),
    deployment(46_630, "Robinhood testnet", TESTNET, 0),
    deployment(59_141, "Linea Sepolia", TESTNET, 24_323_547),
    deployment(59_902, "Metis Sepolia", TESTNET, 0),
    deployment(80_002, "Polygon Amoy", TESTNET, 33_069_064),
    deployment(84_532, "Base Sepolia", TESTNET, 36_304_165),
    deployment(167_013, "Taiko Hoodi", TESTNET, 0),
    deployment(421_614, "Arbitrum Sepolia", TESTNET, 239_945_838),
    deployment(534_351, "Scroll Sepolia", TESTNET, 16_543_185),
    deployment(5_042_002, "Arc testnet", TESTNET, 0),
    deployment(11_142_220, "Celo Sepolia", TESTNET, 0),
    deployment(11_155_111, "Sepolia", TESTNET, 9_980_000),
    deployment(11_155_420, "Optimism Sepolia", TESTNET, 34_412_868),
    deployment(324_705_682, "SKALE Base Sepolia", TESTNET, 0),
];

/// Anvil, Hardhat and Ganache, which make a block only for a transaction.
const DEVELOPMENT_CHAINS: [i64; 2] = [1337, 31_337];
/// Ethereum, Optimism, BSC, Gnosis, Polygon, Monad, Base and Celo make blocks by the clock, even empty ones.
const CHAINS_WITH_REGULAR_BLOCKS: [i64; 8] = [1, 10, 56, 100, 137, 143, 8453, 42_220];

pub fn known_deployment(chain_id: i64) -> Option<&'static Deployment> {
    KNOWN.iter().find(|known| known.chain_id == chain_id)
}

pub fn chain_name(chain_id: i64) -> String {
    match known_deployment(chain_id) {
        Some(known) => known.name.to_owned(),
        None if chain_id == 0 => "Off-chain".to_owned(),
        None => format!("Chain {chain_id}"),
    }
}

/// Other names that exports use, in lower case and without separators.
const OTHER_NAMES: [(&str, i64); 16] = [
    ("mainnet", 1),
    ("eth", 1),
    ("op", 10),
    ("bnb", 56),
    ("bnbchain", 56),
    ("bnbsmartchain", 56),
    ("binance", 56),
    ("xdai", 100),
    ("matic", 137),
    ("arbitrumone", 42_161),
    ("avax", 43_114),
    ("fuji", 43_113),
    ("amoy", 80_002),
    ("bnbtestnet", 97),
    ("ethsepolia", 11_155_111),
    ("ethereumsepolia", 11_155_111),
];

/// The chain with this name, whatever its case and separators.
pub fn chain_named(name: &str) -> Option<i64> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase())
    }
    let name: String = letters(name).collect();
    let name = name.strip_suffix("mainnet").filter(|rest| !rest.is_empty()).unwrap_or(&name);
    let mut names = KNOWN.iter().map(|known| (known.name, known.chain_id)).chain(OTHER_NAMES);
    names.find(|(known, _)| letters(known).eq(name.chars())).map(|(_, chain_id)| chain_id)
}

/// How old a node's newest block may be, in seconds. 0 is no limit.
pub fn default_stall_seconds(chain_id: i64) -> u32 {
    if DEVELOPMENT_CHAINS.contains(&chain_id) {
        0
    } else if CHAINS_WITH_REGULAR_BLOCKS.contains(&chain_id) {
        600
    } else if known_deployment(chain_id).is_some() {
        3600
    } else {
        86_400
    }
}
