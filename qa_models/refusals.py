"""Recognizes English refusals in prose."""

import re

from qa_data.text.no_answer_patterns import matches_no_answer_pattern

_MAX_REFUSAL_LENGTH = 2_000
_SOURCE = r"""(?:(?:the|this|that|your)\ )? (?:(?:given|provided|above|supplied|available)\ )?
    (?:passage|context|text|paragraph|document|article|excerpt|information)s?
    (?:\ (?:you\ )?(?:provided|given|above))?"""
_ADVERB = r"(?:(?:explicitly|directly|specifically|clearly|actually|really)\ )?"
_VERB = r"""(?:say|mention|state|specify|provide(?!\ for)|contain|give|include|indicate|tell|answer|address|discuss
    |describe|explain|name|identify|offer|list|reveal|have)"""
_PARTICIPLE = r"""(?:mentioned|stated|specified|provided|given|found|available|present|included|indicated|addressed
    |discussed|described|contained|answered|named|listed|known)"""
_TOPIC = r"""(?:(?:the|this|that|your|an?)\ )? (?:answer|information|question|detail)s?
    (?:\ to\ (?:the|this|your)\ question)?"""
_PREAMBLE = rf"""[\W_]* (?:(?:(?:i\ am\ )?(?:sorry|afraid)|i\ apologize|unfortunately|however|but|so|therefore
    |thus|hence|(?:based\ (?:solely\ |only\ )?on|according\ to|from|in|given)\ {_SOURCE})[,.:!]?\ )*"""
_END = rf"(?:\ (?:anywhere\ )?(?:in|by|from|within|with|based\ on)\ {_SOURCE}|\ here)?\ ?(?:[^\w\s]|$)"

_CONCLUSION = rf"""(?:{_TOPIC}|this|that|it)\ (?:is\ (?:un|not\ )answerable|cannot\ be\ (?:answered|determined))\b
    | (?:the\ answer\ is\W+)? unanswerable \b
    | (?:i|we)\ (?:cannot|(?:am|are)\ (?:unable|not\ able)\ to)\ (?:answer|determine)\b
    | there\ is\ no\ answer\ (?:to|in)\b"""
_REFUSAL = rf"""{_CONCLUSION}
    | {_SOURCE}\ {_ADVERB} (?:(?:does|do|did)\ not\ {_ADVERB}{_VERB}|never\ (?:says|mentions|states)|is\ silent
        | (?:contains|provides|gives|has|makes|offers|includes)\ no\ (?:\w+\ )?(?:information|answer|mention|detail))
    | it\ does\ not\ {_ADVERB} (?:say|mention|specify|state)\b
    | (?:there\ (?:is|are)\ )? (?:no|not\ enough|insufficient)\ (?:(?:specific|relevant|such|explicit)\ )?
        (?:information|mention|indication|details?|context|answer)
        (?:\ (?:is\ )?{_PARTICIPLE})? (?:{_END}|\ (?:about|on|of|regarding|to\ (?:answer|determine|say))\b)
    | (?:i|we)\ (?:cannot|could\ not|do\ not|did\ not|(?:am|are|was)\ (?:unable|not\ able)\ to)
        \ (?:know|find|tell|say|see|(?:have|provide|give)\ (?:\w+\ ){{0,2}}(?:information|answer|context))\b
    | i\ (?:am\ (?:not\ sure|unsure)|have\ no\ (?:idea|information)) (?:{_END}|\ (?:about|wh\w+|how)\b)
    | (?:(?:{_TOPIC}|it|this|that)\ (?:is|was|are)\ )? (?:not\ {_ADVERB}{_PARTICIPLE}|unknown|unspecified) {_END}
    | (?:{_TOPIC}\ )? cannot\ be\ (?:determined|answered|found|inferred) {_END}
    | (?:it\ is\ )? (?:impossible|not\ possible)\ to\ (?:answer|determine|say|tell)\b
    | (?:it\ is\ (?:unclear|not\ clear|not\ {_PARTICIPLE})
        | (?:[^\s,;.]+\ ){{1,14}} (?:(?:is|are|was|were)\ not(?:\ {_ADVERB}{_PARTICIPLE})?|cannot\ be\ \w+))
        \ (?:anywhere\ )?(?:in|from)\ {_SOURCE} (?!\ of)\b"""
# These patterns are compiled on first use, because extractive models rarely need them.
_OPENING_REFUSAL = rf"(?x){_PREAMBLE}(?:{_REFUSAL})"
_CLOSING_REFUSAL = rf"(?x){_PREAMBLE}(?:{_CONCLUSION})(?!\ (?:wh|how|the\ exact))"
_SUMMARY = rf"""(?x){_PREAMBLE}{_SOURCE}\ (?:only\ \w+|discusses|talks\ about|focuses\ on|is\ about)\ .*
    \b(?:does\ not\ {_ADVERB}{_VERB}|no\ (?:mention|information))\b"""
_CONTINUED_ANSWER = re.compile(
    r"\b(?:but|however|although|though|probably|likely|presumably|my guess|i think|i believe)\b"
    r"|\banswer (?:is|would be) (?!not|un)"
)
_CLAUSE_BREAK = re.compile(r"(?<=[.!?;]) |, (?=so\b|therefore\b)")
_KEYWORD = re.compile(r"n['’]t|\b(?:no|not|cannot|never|un\w+|insufficient|impossible|silent)\b", re.IGNORECASE)


def is_refusal(text: str) -> bool:
    """Whether `text` declines to answer. A reply that hedges and then answers is not a refusal."""
    if len(text) > _MAX_REFUSAL_LENGTH or not _KEYWORD.search(text):
        return False
    text = " ".join(text.lower().replace("’", "'").replace("*", "").split())
    text = re.sub(r"\bcan(?:'t| not)", "cannot", text).replace("n't", " not").replace("i'm", "i am")
    text = re.sub(r"\b(it|there|that)'s", r"\1 is", text)
    first_clause, *_ = clauses = _CLAUSE_BREAK.split(text)
    if re.match(_CLOSING_REFUSAL, clauses[-1]):
        return True
    if match := re.match(_OPENING_REFUSAL, text) or re.match(_SUMMARY, text):
        return not _CONTINUED_ANSWER.search(text, match.end())
    return len(clauses) > 1 and matches_no_answer_pattern(first_clause) and not _CONTINUED_ANSWER.search(text)
