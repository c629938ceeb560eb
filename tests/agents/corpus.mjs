// The documents and records that the clients are tried on.

// The quotes and the backslash would be escaped if a client passed on JSON in place of the text form.
export const PASSAGE = 'Feed the walrus at "dawn".\nThe rota is in C:\\zoo.';

export const PINNED = "Never deploy on a Friday afternoon.";

export const RELEVANT = "The narwhal cluster listens on port 8443.";

// Each paragraph has its number, so that no part of a page can stand in for another.
function handbook(paragraph) {
  const paragraphs = Array.from({ length: 3000 }, (_, number) => paragraph(number));
  return paragraphs.join("\n\n");
}

// These fill all the room at the start of a session, in a script that takes three bytes a character.
function lessons() {
  const entries = Array.from({ length: 20 }, (_, number) => {
    const statement = `迁移第${number}号数据库之前先做全量备份，并在备用主机上演练一次恢复。`.repeat(12);
    return [`memory/records/lesson-${number}.md`, `---\ntype: lesson\nimportance: 0.9\n---\n${statement}\n`];
  });
  return Object.fromEntries(entries);
}

export const FILES = {
  "docs/zoo.md": `# Zoo\n\n${PASSAGE}\n`,
  "docs/handbook.md": handbook(
    (number) => `Rule ${number}: check the "night" backup, and write down how long it took.`,
  ),
  "docs/手册.md": handbook(
    (number) => `第${number}条：每天检查夜间备份是否完成，记录所用的时间，发现异常时立即通知值班人员。`,
  ),
  "memory/records/pinned.md": `---\ntype: principle\npinned: true\n---\n${PINNED}\n`,
  // This record is old and unimportant, so only a prompt about it brings it up.
  "memory/records/relevant.md": `---\ntype: fact\nimportance: 0.1\ncreated: 2020-01-01\nupdated: 2020-01-01\n---\n${RELEVANT}\n`,
  ...lessons(),
};
