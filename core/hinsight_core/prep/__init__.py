"""PReP: the relevance of two nodes, from the paths between them (Shi, Chan, Zhuang, Gui and Han, 2017)."""
