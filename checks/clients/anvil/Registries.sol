// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

// Stand-ins for the ERC-8004 registries: the same events in the same order, and the same views, with no
// access rules.

contract Identity {
    event Transfer(address indexed from, address indexed to, uint256 indexed tokenId);
    event MetadataUpdate(uint256 tokenId);
    event Registered(uint256 indexed agentId, string agentURI, address indexed owner);
    event URIUpdated(uint256 indexed agentId, string newURI, address indexed updatedBy);
    event MetadataSet(uint256 indexed agentId, string indexed indexedMetadataKey, string metadataKey, bytes metadataValue);

    error ERC721NonexistentToken(uint256 tokenId);

    address[] private owners;
    mapping(uint256 agentId => string) private uris;
    mapping(uint256 agentId => address) public getAgentWallet;

    function register(address owner, string calldata uri) public {
        uint256 agentId = owners.length;
        owners.push(owner);
        uris[agentId] = uri;
        emit Transfer(address(0), owner, agentId);
        emit MetadataUpdate(agentId);
        emit Registered(agentId, uri, owner);
        setMetadata(agentId, "agentWallet", abi.encodePacked(owner));
    }

    function registerCopies(address owner, string calldata uri, uint256 count) external {
        for (uint256 made = 0; made < count; made++) register(owner, uri);
    }

    function setAgentURI(uint256 agentId, string calldata uri) external {
        uris[agentId] = uri;
        emit MetadataUpdate(agentId);
        emit URIUpdated(agentId, uri, msg.sender);
    }

    function setAgentWallet(uint256 agentId, address wallet) external {
        setMetadata(agentId, "agentWallet", abi.encodePacked(wallet));
    }

    function setMetadata(uint256 agentId, string memory key, bytes memory value) public {
        if (keccak256(bytes(key)) == keccak256("agentWallet")) getAgentWallet[agentId] = address(bytes20(value));
        emit MetadataSet(agentId, key, key, value);
    }

    function transfer(uint256 agentId, address to) external {
        setMetadata(agentId, "agentWallet", "");
        emit Transfer(owners[agentId], to, agentId);
        owners[agentId] = to;
    }

    function ownerOf(uint256 agentId) public view returns (address) {
        if (agentId >= owners.length) revert ERC721NonexistentToken(agentId);
        return owners[agentId];
    }

    function tokenURI(uint256 agentId) external view returns (string memory) {
        ownerOf(agentId);
        return uris[agentId];
    }
}

contract Reputation {
    event NewFeedback(
        uint256 indexed agentId, address indexed clientAddress, uint64 feedbackIndex, int128 value, uint8 valueDecimals,
        string indexed indexedTag1, string tag1, string tag2, string endpoint, string feedbackURI, bytes32 feedbackHash
    );
    event FeedbackRevoked(uint256 indexed agentId, address indexed clientAddress, uint64 indexed feedbackIndex);
    event ResponseAppended(
        uint256 indexed agentId, address indexed clientAddress, uint64 feedbackIndex, address indexed responder,
        string responseURI, bytes32 responseHash
    );

    mapping(uint256 agentId => mapping(address client => uint64)) private given;

    function giveFeedback(uint256 agentId, int128 value, uint8 decimals) external {
        uint64 index = ++given[agentId][msg.sender];
        emit NewFeedback(agentId, msg.sender, index, value, decimals, "starred", "starred", "", "", "", 0);
    }

    function giveTaggedFeedback(uint256 agentId, int128 value, uint8 decimals, string calldata tag) external {
        uint64 index = ++given[agentId][msg.sender];
        emit NewFeedback(agentId, msg.sender, index, value, decimals, tag, tag, "", "", "", 0);
    }

    function appendResponseAt(uint256 agentId, uint64 index, string calldata uri) external {
        emit ResponseAppended(agentId, msg.sender, index, msg.sender, uri, 0);
    }

    function revokeFeedback(uint256 agentId, uint64 index) external {
        emit FeedbackRevoked(agentId, msg.sender, index);
    }

    function appendResponse(uint256 agentId, uint64 index) external {
        emit ResponseAppended(agentId, msg.sender, index, msg.sender, "", 0);
    }
}

contract Validation {
    event ValidationRequest(address indexed validatorAddress, uint256 indexed agentId, string requestURI, bytes32 indexed requestHash);
    event ValidationResponse(
        address indexed validatorAddress, uint256 indexed agentId, bytes32 indexed requestHash, uint8 response,
        string responseURI, bytes32 responseHash, string tag
    );

    function request(uint256 agentId, bytes32 requestHash) external {
        emit ValidationRequest(msg.sender, agentId, "", requestHash);
    }

    function respond(uint256 agentId, bytes32 requestHash, uint8 response) external {
        emit ValidationResponse(msg.sender, agentId, requestHash, response, "", 0, "");
    }
}

// Contract accounts, which name their controller in different ways.

contract OwnedAccount {
    address public owner = msg.sender;
}

contract SharedAccount {
    address[] private signers = [msg.sender, address(1)];

    function owners() external view returns (address[] memory) {
        return signers;
    }
}

contract SafeAccount {
    address[] private signers = [msg.sender, address(1)];

    function getOwners() external view returns (address[] memory) {
        return signers;
    }

    // A Safe without a fallback handler answers an unknown call with nothing, and does not revert.
    fallback() external {}
}

// The one function of Multicall3 that agentdex calls.

contract Multicall {
    struct Call {
        address target;
        bool allowFailure;
        bytes callData;
    }

    struct Result {
        bool success;
        bytes returnData;
    }

    function aggregate3(Call[] calldata calls) external returns (Result[] memory results) {
        results = new Result[](calls.length);
        for (uint256 place = 0; place < calls.length; place++) {
            (bool success, bytes memory returnData) = calls[place].target.call(calls[place].callData);
            require(success || calls[place].allowFailure, "a call failed");
            results[place] = Result(success, returnData);
        }
    }
}
