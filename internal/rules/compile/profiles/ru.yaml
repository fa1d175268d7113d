grammar:
  stemmer: russian
  morphemes:
    sja: [-ся, -сь]
