# The files that `rolecast fetch` downloads. catalog.go documents the keys, and derive.go has the derivations.
# List the files of one URL consecutively, so that it is downloaded once.

- name: up-1.0
  description: English train, dev and test with roles; dev in six more languages; Portuguese
  publisher: Akbik, Li, Zhu, Rademaker and others (Universal Proposition Banks, IBM Research)
  licence: CDLA-Sharing-1.0; English text CC BY-SA 4.0; other text CC BY-NC-SA 3.0 US (non-commercial)
  base: https://raw.githubusercontent.com/UniversalPropositions/UP-1.0/b955f2aa8295/
  files:
    - path: UP_English-EWT/en_ewt-up-train.conllu.gz
      lang: en
      sha256: 7be88e3ba470f65277582f05fa596805dd095a23477142a75db7f0f5190d5355
    - path: UP_English-EWT/en_ewt-up-dev.conllu.gz
      lang: en
      sha256: 70588297850e6ce287d220dc1c24f4511268eb7c9000b9aa93ab9d2a56224c6a
    - path: UP_English-EWT/en_ewt-up-test.conllu.gz
      lang: en
      sha256: f511b4b39cf9525945fbb89660757b401d339d2deee805a36c3b4fc9ea2cd8b7
    - path: UP_German/de-up-dev.conllu
      lang: de
      sha256: 395e17eca2fd781b326bbccf2b7195b245dc36e0f2b04618a3f318c0a2306b67
    - path: UP_Italian/it-up-dev.conllu
      lang: it
      sha256: 8dbc16351bf46a967c030b39fc09bd2d92df5925b3fd6ed28a0d6fccac45f39e
    - path: UP_Chinese/zh-up-dev.conllu
      lang: zh
      sha256: a691939fa2efaf600b98a6fe76444ce6c623362427b894c4c314972731d61cc1
    - path: UP_Spanish/es-up-dev.conllu.gz
      lang: es
      sha256: 8bcb7824c3ce2617c41abdb52003355566ac108e72e853e6521279f25805c8bd
    - path: UP_Spanish-AnCora/es_ancora-up-dev.conllu.gz
      lang: es
      sha256: 05ff956abbd5eb61a2cc568021a476650e97a676ff695448d2caa9d6722ff0e3
    - path: UP_French/fr-up-dev.conllu.gz
      lang: fr
      sha256: 95b525d10a82f4db78f5890d5df95cce353112c0d2a789893b41898e3d5d9ce9
    - path: UP_Finnish/fi-up-dev.conllu
      lang: fi
      sha256: b5962f8e3d872d3cef5448b1132a061b2ff3131f919bc1a83bc80ca2566ea895
    - path: UP_Portuguese-Bosque/pt_bosque-up-train.conllu.gz
      lang: pt
      sha256: 6b18aa89939df726906a1ba8029eb9cff4dc17dcd891e53afbadff83e952a0d8

- name: up-2.0
  description: "stand-off roles with their Universal Dependencies text: dev, and Chinese train"
  publisher: Jindal and others (Universal Proposition Bank 2.0), and the Universal Dependencies contributors
  licence: CC BY-SA 4.0; Italian CDLA-Sharing-1.0; Italian text CC BY-NC-SA 3.0 and Chinese train text CC BY-NC-SA 4.0 (non-commercial)
  base: https://raw.githubusercontent.com/
  files:
    - path: UP_German-GSD/de_gsd-up-dev.conllup
      lang: de
      url: UniversalPropositions/UP_German-GSD/d6568c059b5d/de_gsd-up-dev.conllup
      sha256: 18f4501f7405883a95d15021c0e6a13f4948363dc1dd8794974d6a101cdfcd33
    - path: UP_German-GSD/de_gsd-ud-dev.conllu
      lang: de
      url: UniversalDependencies/UD_German-GSD/r2.9/de_gsd-ud-dev.conllu
      sha256: d108e0143792c5c621898f1dbe12e4e1e452c962479b641d9b58aa9f6c43c88d
    - path: UP_Italian-ISDT/it_isdt-up-dev.conllup
      lang: it
      url: UniversalPropositions/UP_Italian-ISDT/d82c3ff9ddbb/it_isdt-up-dev.conllup
      sha256: 53ea3ca91df4780e7e4a7e9e891db337faf7573f7f3ff2e24ae0487d7336c6a6
    - path: UP_Italian-ISDT/it_isdt-ud-dev.conllu
      lang: it
      url: UniversalDependencies/UD_Italian-ISDT/r2.9/it_isdt-ud-dev.conllu
      sha256: 08bb8cf86f2c6e5d30d80944876d802c1d718a95e04386822b72de24bb667b3e
    - path: UP_Chinese-GSD/zh_gsd-up-dev.conllup
      lang: zh
      url: UniversalPropositions/UP_Chinese-GSD/9aca56bccdfd/zh_gsd-up-dev.conllup
      sha256: 3e45684814bd1c7c2ffad4ca90968776936de655deb533ff3dda753caade8d9c
    - path: UP_Chinese-GSD/zh_gsd-ud-dev.conllu
      lang: zh
      url: UniversalDependencies/UD_Chinese-GSD/r2.9/zh_gsd-ud-dev.conllu
      sha256: 9f63313aaa899b7e696dd094295feba30abafaebc9b38ccb9f8fb293779e4d7c
    - path: UP_Chinese-GSD/zh_gsd-up-train.conllup.gz
      lang: zh
      url: UniversalPropositions/UP_Chinese-GSD/9aca56bccdfd/zh_gsd-up-train.conllup
      sha256: 2a89491ddc612e9be2fbeecbd363e8068b893852809dc9db8c9c5ad28c718c7d
    - path: UP_Chinese-GSD/zh-ud-train.r1.4.conllu.gz
      lang: zh
      url: UniversalDependencies/UD_Chinese-GSD/r1.4/zh-ud-train.conllu
      sha256: 94c1ad7f8f7d545169bafbef367852b965ec5eada13d614d8e8b6b9297ee6d0d

- name: valpal
  description: the coding frames of verbs in 36 languages, with examples
  publisher: Hartmann, Haspelmath and Taylor (2013), and the contributors in cldf/languages.csv
  licence: CC BY 3.0
  base: https://raw.githubusercontent.com/lexibank/valpal/f6b18f0b7924/
  files:
    - path: cldf/alternation-values.csv
      derive: crlf
      sha256: 914a39e7806b1fd7e13643ef67a67dd767e21933bac8eaa023d9362df08536c9
    - path: cldf/alternations.csv
      derive: crlf
      sha256: ac7d15ad68e11ad5a904280f5c5360cf24c15f10acdd956a9ea4ebf76750b792
    - path: cldf/coding-frame-examples.csv
      derive: crlf
      sha256: 936826e1a8f09666c538ddbcfa8744eb30e967832fc6f255ce5bb050ce0837b0
    - path: cldf/coding-frame-index-numbers.csv
      derive: crlf
      sha256: 359a854a3940df7861c7412ad76427aef97281c86a8703b06f2ac74a44d67562
    - path: cldf/coding-frames.csv
      derive: crlf
      sha256: 05a23cf2f2f866529f500a27b536e74274a93819188d68be8ea8fe5f81be9028
    - path: cldf/coding-sets.csv
      derive: crlf
      sha256: 53ccea968bcb9720896f74c3307cf305f5a02e875a7ae05b34fd33e6c6072fba
    - path: cldf/examples.csv
      derive: crlf
      sha256: 1b6c5c46fbf008743b9ecda46b2440bf1271c38f4dea9ce5af009fc929d69eed
    - path: cldf/form-coding-frame-microroles.csv
      derive: crlf
      sha256: debfd2e241d67a34fbef2704eb3f1a1ec6c79ddbf2393e3d842fa6cad23d38da
    - path: cldf/forms.csv
      derive: crlf
      sha256: 4d8276dd7ba9738bc624a41194309c7b91832c1203b67aa91da62d3b95c815a0
    - path: cldf/languages.csv
      derive: crlf
      sha256: 621a7f29adf77d31a7b514838c3044341f49ca88d4bc43f7861b973b76766899
    - path: cldf/microroles.csv
      derive: crlf
      sha256: a3afec5d2c8908e9c44d6073c5d4945b8c32d6ebdd305164d77b000d7bdaf733
    - path: cldf/parameters.csv
      derive: crlf
      sha256: 1252310b74ae9621f0e062536f62b0853dc094691aff860d28877d0c59cace97

- name: europarl
  description: samples of parliamentary proceedings, with English translations
  publisher: Philipp Koehn (2005); the German sample by Reinhard Rapp, through NLTK
  licence: no formal licence; the publisher knows of no copyright restrictions, and asks to be cited
  base: https://raw.githubusercontent.com/nltk/nltk_data/444941def3726b7d12605b5cfdbf2f906af152a9/packages/corpora/
  files:
    - path: europarl.de-en.de.gz
      lang: de
      url: comtrans.zip
      members: comtrans/alignment-de-en.txt
      derive: comtrans-1
      sha256: cd0feecc3898907f3a3cbc2ce58e5809cdc2dc22963d22199684e53053605c12
    - path: europarl.de-en.en.gz
      lang: de
      url: comtrans.zip
      members: comtrans/alignment-de-en.txt
      derive: comtrans-2
      sha256: 1a28028bca98c9f1fdc835ea0752baac29bddf62e72c5e1233f97adf84f794fd
    - path: europarl.it-en.it.gz
      lang: it
      url: https://www.statmt.org/europarl/v7/it-en.tgz
      members: europarl-v7.it-en.it
      member_lines: 1909115
      derive: sample
    - path: europarl.it-en.en.gz
      lang: it
      url: https://www.statmt.org/europarl/v7/it-en.tgz
      members: europarl-v7.it-en.en
      member_lines: 1909115
      derive: sample

- name: europarl-v7
  description: "all of Europarl release 7: 1.9 million pairs a language"
  publisher: Philipp Koehn (2005)
  licence: no formal licence; the publisher knows of no copyright restrictions, and asks to be cited
  base: https://www.statmt.org/europarl/v7/
  files:
    - path: europarl-v7.de-en.de.gz
      lang: de
      url: de-en.tgz
      members: europarl-v7.de-en.de
      member_lines: 1920209
    - path: europarl-v7.de-en.en.gz
      lang: de
      url: de-en.tgz
      members: europarl-v7.de-en.en
      member_lines: 1920209
    - path: europarl-v7.it-en.it.gz
      lang: it
      url: it-en.tgz
      members: europarl-v7.it-en.it
      member_lines: 1909115
    - path: europarl-v7.it-en.en.gz
      lang: it
      url: it-en.tgz
      members: europarl-v7.it-en.en
      member_lines: 1909115

- name: ntrex
  description: 1,997 news sentences, translated from English
  publisher: Federmann, Kocmi and Xin (2022, Microsoft)
  licence: CC BY-SA 4.0
  base: https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a622db/NTREX-128/
  files:
    - path: newstest2019-src.eng.txt
      lang: en
      sha256: 389e8f5796c66db4f646dfad33e1ec622d74767af5ef112b42a1f2cd814df3cc
    - path: newstest2019-ref.deu.txt
      lang: de
      sha256: 259d7406a07b63e6b5b9c4a22fb76b85e2578a3fa0a4e541a50f4f7348e5c1b2
    - path: newstest2019-ref.ita.txt
      lang: it
      sha256: e568982e6249a11a7ada13d5b00fe65ca722479e0399a7a761a905f340dd04d2
    - path: newstest2019-ref.zho-CN.txt
      lang: zh
      sha256: 8bcd6f0868d33f26c8da12f55a82f66088a7b60a5f7b0b1a99dcec51daa8054a
    - path: newstest2019-ref.zho-TW.txt
      lang: zh
      sha256: 2a8bf6effcd8fb62e9cacc9be82944ee917259d44d2365f1152ec175ff8fad03
    - path: newstest2019-ref.fas.txt
      lang: fa
      sha256: 17bca2217c74accf95fbdc47b7743402a05abc0d892ae6053477c7aec4a767c1

- name: ud-pud
  description: 1,000 parallel sentences with trees
  publisher: Google, DFKI and the Universal Dependencies contributors
  licence: CC BY-SA 3.0
  base: https://raw.githubusercontent.com/UniversalDependencies/
  files:
    - path: en_pud-ud-test.conllu.gz
      lang: en
      url: UD_English-PUD/f16eba4ae7f3/en_pud-ud-test.conllu
      sha256: c80584f2bc2b31d5bada78a1136f9feec7ac49e5e18898db02dea434b5b8f0aa
    - path: de_pud-ud-test.conllu.gz
      lang: de
      url: UD_German-PUD/ff80846ae60a/de_pud-ud-test.conllu
      sha256: a530bdb50349bbd7c13706b6a759a9d73e8f514fff41fbf27149e914b0c3e723
    - path: it_pud-ud-test.conllu.gz
      lang: it
      url: UD_Italian-PUD/71d932aa0963/it_pud-ud-test.conllu
      sha256: ad5d302bdfd05194155d9ad43dc54c3cb915076d66b3eb6ef33eca9a11f1372a
    - path: zh_pud-ud-test.conllu.gz
      lang: zh
      url: UD_Chinese-PUD/2849afd946a8/zh_pud-ud-test.conllu
      sha256: e12582af2e2bbc2e27155ca7dc12b6fc4a037dbc716e1f805d67e34ffb2596b3

- name: tatoeba
  description: short sentences with English translations
  publisher: the contributors of tatoeba.org, as exported by manythings.org
  licence: CC BY 2.0
  base: https://raw.githubusercontent.com/
  files:
    - path: cmn.txt.gz
      lang: zh
      url: LS-NotInUse/DataScience_FinalProject/d4316b24d57e/lagi/cmn-eng/cmn%20%E6%8B%B7%E8%B2%9D.txt
      sha256: 74bd3c04dfe0ec75aaaf165597b2a83c6a733d34f46b184fc21ca6b552c268d3
    - path: pes.txt
      lang: fa
      url: irmaan/MachineTranslation/025fe1884b7b/pes.txt
      sha256: 99bc22aeeee7ac57285411062c68b0e89c8cb827411157a17c29de5fe4fd1635

- name: translation2019zh
  description: an excerpt of 670 English and Chinese pairs
  publisher: Bright Xu (2019)
  licence: MIT, with no separate terms for the text
  base: https://raw.githubusercontent.com/
  files:
    - path: translation2019zh_sample.json
      url: kevin-00115/bert_chinese/cd73ccfe66b5/translation2019zh_valid.json
      sha256: ad04dd227f02d2caa7efc5719b5067f8311a5bad6de3299b4546f9d5f8ee9559

- name: ud-persian-perdt
  description: Persian dev text with trees and no roles
  publisher: Rasooli, Safari, Moloodi and Nourian
  licence: CC BY-SA 4.0
  base: https://raw.githubusercontent.com/UniversalDependencies/UD_Persian-PerDT/d728a98d73bd/
  files:
    - path: fa_perdt-ud-dev.conllu.gz
      sha256: a8394fe73e9f78ef57e41c32483609557d9aee175fefdca6455efd5bda7ce005

- name: conll2009-ancora-trial
  description: CoNLL-2009 trial files with roles
  publisher: Taulé, Martí and Recasens (AnCora, University of Barcelona)
  licence: CC BY 4.0
  base: https://raw.githubusercontent.com/mgormley/pacaya-nlp/3787c87fe28a/src/test/resources/edu/jhu/nlp/data/conll/
  files:
    - path: CoNLL2009-ST-Spanish-trial.txt
      lang: es
      sha256: 10a20a65c5b1c949b68da1860f13521b05d14c065929ff6c9ab95a0894d2700c
    - path: CoNLL2009-ST-Catalan-trial.txt
      lang: ca
      sha256: 9deaf30a1152790ab8b06d57f299d9bc2eaf4360585b22137c95c18c6d52bd49

- name: propbank-frames-3.1
  description: English rolesets with examples
  publisher: the PropBank project, University of Colorado
  licence: CC BY-SA 4.0
  base: https://codeload.github.com/
  files:
    - path: frames.tar.gz
      url: propbank/propbank-frames/tar.gz/ccafedadc65b
      members: "*/frames/*"
      derive: tar
      sha256: 710f906d2f1623f4b0b2778be8a0a31b9fba56508534f0d0fb3554d56c339f35

- name: omw-verbs
  description: the verbs of wordnets, linked to English
  publisher: Princeton (WordNet 3.0), Bond and Wang (Chinese), FBK (Italian), Bond and Foster (from Wiktionary), through NLTK
  licence: WordNet licence for English and Chinese; Italian CC BY 3.0; the others CC BY-SA 3.0
  base: https://raw.githubusercontent.com/nltk/nltk_data/444941def3726b7d12605b5cfdbf2f906af152a9/packages/corpora/
  files:
    - path: wordnet-3.0/index.verb
      lang: en
      url: wordnet.zip
      members: wordnet/index.verb
      sha256: c7c79b558d787f1e31c6f8b3eeadb8fcbb26a64545ecc1241e21d9b61f95ee8e
    - path: wn-data-ita.tab
      lang: it
      url: omw-1.4.zip
      members: omw-1.4/ita/wn-data-ita.tab
      derive: verb-lemmas
      sha256: f0fbe2bd6aee7b03356915bb82969e9a9578e686bd708a607a28aa1aa1ef476d
    - path: wn-data-cmn.tab
      lang: zh
      url: omw-1.4.zip
      members: omw-1.4/cow/wn-data-cmn.tab
      derive: verb-lemmas
      sha256: 34652e0cfea417bc74fa255cf7f4b231d2b4f678f563eb30797cf45976f07aba
    - path: wn-wikt-deu.tab
      lang: de
      url: extended_omw.zip
      members: extended_omw/wikt/wn-wikt-deu.tab
      derive: verb-lemmas
      sha256: 64da98ce65e25841ea3aea69346a0e9d2cd86007f3d0793e4b0458fa91e82969
    - path: wn-wikt-fas.tab
      lang: fa
      url: extended_omw.zip
      members: extended_omw/wikt/wn-wikt-fas.tab
      derive: verb-lemmas
      sha256: 4422641a7cfba1d4ad099f5e5f1d525c7234e0084822b39b64d7023c0d7dfa3e
    - path: wn-wikt-isl.tab
      lang: is
      url: extended_omw.zip
      members: extended_omw/wikt/wn-wikt-isl.tab
      derive: verb-lemmas
      sha256: f7c401f7f1fc8a3c9cf50872845799735e5570c9cd49aa1853798205c54bc200
    - path: wn-wikt-rus.tab
      lang: ru
      url: extended_omw.zip
      members: extended_omw/wikt/wn-wikt-rus.tab
      derive: verb-lemmas
      sha256: 68c1600fd0d6f540b66430ac59482c9311dc6419b674a5b73063fff548b8d39a

- name: framenet-1.7
  description: the frames of English verbs
  publisher: the FrameNet project, ICSI Berkeley, through NLTK
  licence: CC BY 3.0
  base: https://raw.githubusercontent.com/nltk/nltk_data/444941def3726b7d12605b5cfdbf2f906af152a9/packages/corpora/
  files:
    - path: luIndex.xml.gz
      url: framenet_v17.zip
      members: framenet_v17/luIndex.xml
      sha256: 08f32ec30b1b4569464b2bd25ba96f8125f58b396e2cbc417fdff82829fe4299

- name: verbnet-3.4
  description: the classes of English verbs
  publisher: Kipper-Schuler, Palmer and the CLEAR group, University of Colorado
  licence: the permissive VerbNet licence
  base: https://codeload.github.com/
  files:
    - path: verbnet3.4.tar.gz
      url: cu-clear/verbnet/tar.gz/ae8e9cfdc2c0
      members: "*/verbnet3.4/*"
      derive: tar
      sha256: 33e9b9a07eb28db09edc83eccc7afdfae2fb509ed9c3b69336dac22c55d68e17

- name: chinese-framenet
  description: the frames of some Chinese verbs
  publisher: Shanxi University
  licence: CC BY-NC 4.0 (non-commercial)
  base: https://raw.githubusercontent.com/
  files:
    - path: cfn-dev-targets.tsv
      url: yahui19960717/CFN-FINETUNE/1ac44af12e74/SRL-as-GP/data/dev.conllu
      derive: cfn-targets
      sha256: 709dde1c4e1c5ccb2da2d1fac87cbc6165a3f5b19f0d2499751754ed30173120

- name: verb-forms
  description: the inflected forms of verbs
  publisher: Wiktionary's contributors, through UniMorph, german-verbs-database and verb-data
  licence: CC BY-SA 3.0
  base: https://raw.githubusercontent.com/
  files:
    - path: en-unimorph.tsv.gz
      lang: en
      url: unimorph/eng/2766660f5c8f/eng
      sha256: 9ec3a3a2570d964036d0af7868be662a9472965cc92ebf7a18867b61108d51c5
    - path: de-verbs.csv
      lang: de
      url: viorelsfetea/german-verbs-database/11771d4a2c50/output/verbs.csv
      sha256: 7fbac9b469e6226614385c20fc59f15b6014dd070f04387a875e2465cb223ce3
    - path: it-lemma-form.tsv.gz
      lang: it
      url: https://codeload.github.com/ian-hamlin/verb-data/tar.gz/219257391a0e
      members: "*/json/italian/content/*/*.json"
      derive: conjugation
      sha256: fd4c760b96355865c4dcef41430b95b0bce1bf69c21c5f7571151a4e705398a9
