// Search PAGES, the index that book/_ext/pursuitbook/site/search.py writes.
// The results list the highest-scoring passage of each matching page.
(() => {
  const TITLE_WEIGHT = 20;
  const HEADING_WEIGHT = 4;
  const DEFINITION_BONUS = 12;
  const FREQUENCY_WEIGHT = 2;
  const CODE_BONUS = 1;
  const INTRODUCING_CHAPTER_BONUS = 12;
  const MIN_DEFINITION_COVERAGE = 0.7; // the fraction of a bold term that the phrase must exceed
  const MIN_INTRODUCTION_MATCH_COUNT = 5;
  const SNIPPET_CONTEXT_LENGTH = 100; // characters before the first match
  const SNIPPET_LENGTH = 240;

  // Return a pattern for consecutive words that start with `stems` and have any suffixes.
  function compilePattern(stems) {
    const separator = "\\p{L}*[^\\p{L}\\p{N}]+";
    return new RegExp(`(?<![\\p{L}\\p{N}])${stems.join(separator)}\\p{L}*`, "giu");
  }

  function compileQuery(words) {
    const stems = words.map((word) => word.replace(/(?<=.{4})(ing|ed|es|s)$/i, ""));
    return {
      phrasePattern: compilePattern(stems),
      wordPatterns: stems.map((stem) => compilePattern([stem])),
    };
  }

  function countPhraseMatches(text, query) {
    return text.match(query.phrasePattern)?.length ?? 0;
  }

  function containsAllWords(text, query) {
    return query.wordPatterns.every((pattern) => text.search(pattern) >= 0);
  }

  // Return the fraction of `text` that the first match of the phrase covers.
  function computePhraseCoverage(text, query) {
    const matches = text.match(query.phrasePattern);
    return matches ? matches[0].length / text.length : 0;
  }

  // Return 0 if `passage` lacks a query word. The heading of a page's first passage is its title.
  function scorePassage(passage, isFirstPassage, query) {
    const { heading, terms, text, code } = passage;
    if (!containsAllWords(`${heading} ${text} ${code}`, query)) return 0;
    let score = 1;
    if (containsAllWords(heading, query)) {
      const weight = isFirstPassage ? TITLE_WEIGHT : HEADING_WEIGHT;
      score += weight * (1 + computePhraseCoverage(heading, query));
    }
    if (terms.some((term) => computePhraseCoverage(term, query) > MIN_DEFINITION_COVERAGE)) {
      score += DEFINITION_BONUS;
    }
    score += FREQUENCY_WEIGHT * Math.log1p(countPhraseMatches(text, query));
    if (countPhraseMatches(code, query) > 0) {
      score += CODE_BONUS;
    }
    return score;
  }

  // Return the name of the first chapter that uses the phrase repeatedly, if any.
  function findIntroducingChapter(query) {
    const chapterNames = Object.keys(PAGES).filter((name) => name.startsWith("notebooks/"));
    return chapterNames.sort().find((name) => {
      const matchCounts = PAGES[name].map(({ text }) => countPhraseMatches(text, query));
      return matchCounts.reduce((sum, count) => sum + count, 0) >= MIN_INTRODUCTION_MATCH_COUNT;
    });
  }

  function searchPages(query) {
    const introducingChapter = findIntroducingChapter(query);
    const results = [];
    for (const [pageName, passages] of Object.entries(PAGES)) {
      const scores = passages.map((passage, index) => scorePassage(passage, index === 0, query));
      let score = Math.max(...scores);
      const passage = passages[scores.indexOf(score)];
      if (pageName === introducingChapter) {
        score += INTRODUCING_CHAPTER_BONUS;
      }
      if (score > 0) {
        results.push({ pageName, title: passages[0].heading, passage, score });
      }
    }
    return results.sort((first, second) => second.score - first.score);
  }

  // Return whole words of `text` around the first match of the phrase, or else of a query word.
  function extractSnippet(text, query) {
    const offsets = [query.phrasePattern, ...query.wordPatterns].map((pattern) => text.search(pattern));
    const matchOffset = offsets.find((offset) => offset >= 0) ?? 0;
    let start = 0;
    if (matchOffset > SNIPPET_CONTEXT_LENGTH) {
      start = text.indexOf(" ", matchOffset - SNIPPET_CONTEXT_LENGTH) + 1;
    }
    const end = text.indexOf(" ", start + SNIPPET_LENGTH);
    const snippet = end < 0 ? text.slice(start) : `${text.slice(start, end)} …`;
    return start > 0 ? `… ${snippet}` : snippet;
  }

  function renderSnippet(snippet, query) {
    const paragraph = document.createElement("p");
    const matches = snippet.match(query.phrasePattern) ?? [];
    for (const [index, unmatchedText] of snippet.split(query.phrasePattern).entries()) {
      paragraph.append(unmatchedText);
      if (index < matches.length) {
        const mark = document.createElement("mark");
        mark.textContent = matches[index];
        paragraph.append(mark);
      }
    }
    return paragraph;
  }

  function renderResult({ pageName, title, passage }, query) {
    const link = document.createElement("a");
    link.href = `${pageName}.html#${passage.anchor}`;
    link.textContent = title === passage.heading ? title : `${title} › ${passage.heading}`;
    const item = document.createElement("li");
    item.append(link, renderSnippet(extractSnippet(passage.text, query), query));
    return item;
  }

  const queryText = (new URLSearchParams(location.search).get("q") ?? "").trim();
  const queryWords = queryText.match(/[\p{L}\p{N}_]+/gu);
  if (!queryWords) return;
  document.querySelector(".bd-search-container input").value = queryText;
  const query = compileQuery(queryWords);
  const items = searchPages(query).map((result) => renderResult(result, query));
  document.getElementById("search-status").textContent = `Pages that match: ${items.length}.`;
  document.getElementById("search-hits").append(...items);
})();
