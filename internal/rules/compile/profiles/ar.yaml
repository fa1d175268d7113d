grammar:
  stemmer: arabic
