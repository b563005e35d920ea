"""HIN2Vec (Fu, Lee and Lei, CIKM 2017): P(r | x, y) = sigmoid(sum(x * y * gate(r)) + offset), learned from walks."""
