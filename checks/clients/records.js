export const ADD_MEMBER = "governance_and_trust/membership/add_member";
export const JOIN_ALLIANCE = "governance_and_trust/alliance/join_alliance";

/**
 * @param {string} name
 * @param {string[]} a2aSkills
 */
export function registration(name, a2aSkills) {
  const endpoint = `https://${name.toLowerCase().replaceAll(" ", "-")}.invalid/a2a`;
  return { name, description: `About ${name}.`, services: [{ name: "A2A", endpoint, a2aSkills }] };
}

/**
 * @param {string} id As `CHAIN:AGENTID`.
 * @param {string} name
 * @param {string[]} a2aSkills
 */
export function record(id, name, a2aSkills) {
  const [chainId, agentId] = id.split(":");
  return { chainId, agentId, createdAtTime: 1_769_000_000 + Number(agentId), rawJson: registration(name, a2aSkills) };
}
