// The levels of a result that has communities within communities. Level 1 is the top.

/** Return how many communities each level has. */
export function levelCounts({ communities, details }) {
  const counts = [communities];
  for (let count; (count = details[`level_${counts.length + 1}_communities`]);) counts.push(count);
  return counts;
}

/** Return what a level's own table or file is called. */
export const nameAt = (level, name) => (level > 1 ? `level_${level}_${name}` : name);
