// The part of Ethereum's ABI encoding that the registries' events and calls need.

/** Where most chains have Multicall3. */
export const MULTICALL3 = "0xca11bde05977b3631167028862be2a173976ca11";

/** The first four bytes of a call to each function, in hex without a prefix. */
export const SELECTORS = { aggregate3: "82ad56cb", getAgentWallet: "00339509", ownerOf: "6352211e", tokenURI: "c87b56dd" };

/**
 * One 32-byte word, in hex without a prefix.
 *
 * @param {number | bigint | string} value A number, or an address or hash in `0x` hex.
 */
export function word(value) {
  return BigInt.asUintN(256, BigInt(value)).toString(16).padStart(64, "0");
}

/**
 * Encodes arguments, in hex without a prefix. A buffer stands for `string` or `bytes`.
 *
 * @param {...(number | bigint | string | Buffer)} values
 */
export function encode(...values) {
  let [head, tail] = ["", ""];
  for (const value of values) {
    if (Buffer.isBuffer(value)) {
      head += word(values.length * 32 + tail.length / 2);
      tail += word(value.length) + value.toString("hex").padEnd(Math.ceil(value.length / 32) * 64, "0");
    } else {
      head += word(value);
    }
  }
  return head + tail;
}

/**
 * An agent URI that holds the registration itself.
 *
 * @param {object} registration
 */
export function inlineUri(registration) {
  return Buffer.from(`data:application/json;base64,${Buffer.from(JSON.stringify(registration)).toString("base64")}`);
}
