// The searches that are measured on the corpus of `agentRecord`.

import { pick, seeded } from "../corpus/random.js";
import { COMMON_SKILLS, RARE_SKILLS, TOPICS } from "../corpus/vocabulary.js";

export const PAGE_SIZE = 50;
export const TOP_SKILLS = 20;

/** What the dropdown shows. */
export const BRIEF_FIELDS = ["chainId", "agentId", "agentName", "agentAccount"];

/** The 43 fields that the Agentic Trust client selects. */
const ALL_FIELDS = `${BRIEF_FIELDS.join(" ")} agentIdentityOwnerAccount eoaAgentIdentityOwnerAccount eoaAgentAccount
  agentCategory didIdentity didAccount didName agentUri createdAtBlock createdAtTime updatedAtTime type description image
  a2aEndpoint did mcp x402support active supportedTrust rawJson agentCardJson agentCardReadAt feedbackCount
  feedbackAverageScore validationPendingCount validationCompletedCount validationRequestedCount initiatedAssociationCount
  approvedAssociationCount atiOverallScore atiOverallConfidence atiVersion atiComputedAt atiBundleJson trustLedgerScore
  trustLedgerBadgeCount trustLedgerOverallRank trustLedgerCapabilityRank`.split(/\s+/);

/**
 * Asks for the exact total of agents with any of `skills`, and for a page of them or their top skills.
 *
 * @typedef {object} Question
 * @property {string[]} skills
 * @property {string[]} [fields] Without them, it asks for skill counts.
 * @property {"createdAtTime" | "agentId"} [orderBy] Descending. Without it, by relevance.
 * @property {string} [text]
 */

/** @typedef {{ name: string, questions: Question[] }} Workload */

const TRIPLES = COMMON_SKILLS.flatMap((first, at) =>
  COMMON_SKILLS.slice(at + 1).flatMap((second, gap) => COMMON_SKILLS.slice(at + gap + 2).map((third) => [first, second, third])),
);

/** @param {"createdAtTime" | "agentId"} orderBy */
function filters(orderBy) {
  /** @type {(name: string, choices: string[][]) => Workload} */
  const workload = (name, choices) => ({
    name: `${name}, by \`${orderBy}\``,
    questions: choices.map((skills) => ({ skills, orderBy, fields: BRIEF_FIELDS })),
  });
  return [
    workload(
      "Skill held by 21%",
      COMMON_SKILLS.map((skill) => [skill]),
    ),
    workload(
      "Skill held by 0.1%",
      RARE_SKILLS.map((skill) => [skill]),
    ),
    workload("Any of three common skills", TRIPLES),
  ];
}

const NEWEST_FIRST = filters("createdAtTime");
export const FILTERS = [...NEWEST_FIRST, ...filters("agentId")];
/** The dropdown's query for a skill that a fifth of the agents have. */
export const DROPDOWN = NEWEST_FIRST[0];

/** @type {Workload} */
const SKILL_COUNTS = {
  name: `Top ${TOP_SKILLS} skill counts within a skill`,
  questions: COMMON_SKILLS.map((skill) => ({ skills: [skill] })),
};

/** @type {Workload[]} */
export const RICHER = [
  { name: "All 43 fields", questions: DROPDOWN.questions.map((question) => ({ ...question, fields: ALL_FIELDS })) },
  {
    name: "One or two words with a skill",
    questions: Array.from({ length: 200 }, (_, index) => {
      const random = seeded(index);
      const words = new Set(Array.from({ length: 1 + (index % 2) }, () => pick(random, TOPICS)));
      return { skills: [pick(random, COMMON_SKILLS)], text: [...words].join(" "), fields: BRIEF_FIELDS };
    }),
  },
  SKILL_COUNTS,
];

/** @param {Question} question */
export function graphqlRequest({ skills, fields, orderBy, text }) {
  const args = [
    `where: { a2aSkills_in: ${JSON.stringify(skills)} }`,
    text && `text: ${JSON.stringify(text)}`,
    `first: ${fields ? PAGE_SIZE : 0}`,
    orderBy && `orderBy: ${orderBy}, orderDirection: DESC`,
  ];
  const selection = fields
    ? `agents { ${fields.join(" ")} } hasMore`
    : `counts: a2aSkillCounts(first: ${TOP_SKILLS}) { skillId count }`;
  return { query: `{ searchAgentsGraph(${args.filter(Boolean).join(", ")}) { ${selection} total } }` };
}

/** @param {Workload} workload */
export const graphqlRequests = ({ questions }) => questions.map((question) => graphqlRequest(question));
